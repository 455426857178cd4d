# Run it with: tocsin serve --config examples/tocsin.yaml
# Every key is optional. docs/configuration.md lists them all.
name: hq
listen: 127.0.0.1:7717
data: ../data

# Any address but loopback needs a token.
# auth:
#   adminToken: ${TOCSIN_TOKEN}
# tls:
#   cert: fullchain.pem
#   key: privkey.pem

retention:
  age: 7d

subscriptions:
  # A ticket system that takes 400 requests a minute. Alarms go at once, whatever the backlog.
  tickets:
    channel: network
    lanes:
      - { name: alarms, filter: "severitynumber >= 17" }
      - { name: rest, rate: 400/min }
    sink:
      webhook:
        url: ${TICKETS_URL:-http://127.0.0.1:8080/hook}

  # With no sink, consumers pull or stream: tocsin sub archive
  archive:
    channel: "*"
    from: earliest
