# Takes syslog from routers, passes all of it on to the existing log server, and keeps the alarms for a pager.
#
#   tocsin serve --config examples/syslog.yaml
#   logger --server 127.0.0.1 --port 5514 --priority local7.crit "Power supply 1 failed"
#   tocsin sub pager
name: hq
inputs:
  routers:
    channel: network
    syslog:
      udp: 127.0.0.1:5514
      tcp: 127.0.0.1:5514
      # To hear other machines, listen on 0.0.0.0 and say who may send:
      # allow: [10.0.0.0/8]
      zone: UTC
subscriptions:
  pager:
    channel: network
    filter: severitynumber >= 21
  archive:
    channel: network
    # Events wait on disk while nothing listens here.
    sink: { syslog: { tcp: "127.0.0.1:10514" } }
