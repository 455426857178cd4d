# One of each sink. Keep those that you need, set their variables, and run:
#   tocsin serve --config examples/sinks.yaml
#   tocsin pub network --type link.down --severity 21 --data '{"host":"r1","message":"eth0 is down"}'
name: hq

subscriptions:
  # Every event, signed. Alarms go at once, and the rest at the pace that the ticket system can take.
  tickets:
    channel: network
    lanes:
      - { name: alarms, filter: "severitynumber >= 17" }
      - { name: rest, rate: 400/min }
    sink:
      webhook:
        url: "${TICKETS_URL}"
        secret: "${TICKETS_SECRET}"
        body:
          title: "{{ tocsin.title }}"
          description: "{{ tocsin.text }}"
          host: "{{ data.host or subject }}"

  chat:
    channel: network
    filter: "severitynumber >= 17"
    rate: 1/s
    sink: { slack: { url: "${SLACK_WEBHOOK_URL}" } }

  # A clear counts at the severity of its alarm, so it passes this filter and resolves the incident.
  pager:
    channel: network
    filter: "severitynumber >= 21"
    rate: 120/min
    sink:
      pagerduty:
        url: "${PAGERDUTY_URL}" # leave it out for PagerDuty's US service region
        routingKey: "${PAGERDUTY_KEY}"

  mail:
    channel: network
    filter: "severitynumber >= 21"
    sink:
      email:
        server: "${SMTP_SERVER}"
        tls: none # for a relay on this machine; the default is starttls
        from: Tocsin <tocsin@example.org>
        to: [noc@example.org]

  # The program runs in this file's folder.
  archive:
    channel: network
    sink: { command: { run: [tee, -a, events.ndjson], batch: 1000 } }
