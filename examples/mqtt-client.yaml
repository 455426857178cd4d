# Takes messages from an MQTT broker that you already run. Its publishers need no change.
#
#   mosquitto -p 1884
#   tocsin serve --config examples/mqtt-client.yaml
#   tocsin tail plant
#   mosquitto_pub -p 1884 -q 1 -t plant/pump-2/pressure -m 4.2
name: hq

inputs:
  upstream:
    channel: plant
    mqttClient: { url: "mqtt://127.0.0.1:1884", topics: ["plant/#"] }
