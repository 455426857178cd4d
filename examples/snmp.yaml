# SNMP traps and informs, with changes of link ahead of everything else.
#
#   SNMP_AUTH=first-secret SNMP_PRIVACY=second-secret tocsin serve --config examples/snmp.yaml
#   tocsin sub noc
#   snmptrap -v2c -c public 127.0.0.1:1162 '' 1.3.6.1.6.3.1.1.5.3 1.3.6.1.2.1.2.2.1.1.3 i 3
name: hq

inputs:
  traps:
    channel: network
    snmp:
      # For real devices: udp: 0.0.0.0:162, and allow: [10.0.0.0/8] with your networks.
      udp: 127.0.0.1:1162
      communities: [public]
      users:
        ops:
          auth: sha256
          authPassword: ${SNMP_AUTH:-first-secret}
          privacy: aes
          privacyPassword: ${SNMP_PRIVACY:-second-secret}
      # mibs: [./mibs]

subscriptions:
  noc:
    channel: network
    lanes:
      - { name: links, filter: "data.name IN ('linkDown', 'linkUp')" }
      - { name: rest, rate: 400/min }
