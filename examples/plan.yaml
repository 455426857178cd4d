# tocsin plan examples/plan.yaml
network:
  processors:
    radar: { latency: 2ms, availability: 0.9999 }
    mast: { latency: 2ms, availability: 0.9995 }
    bridge: { latency: 2ms, availability: 0.9999 }
    tender: { latency: 2ms, availability: 0.9999 }
  connections:
    duct: { availability: 0.9995 }
    fibre: { between: [radar, bridge], within: duct, latency: 1ms, capacity: 100Mbit/s }
    riser: { between: [radar, mast], within: duct, latency: 1ms, capacity: 100Mbit/s }
    uhf:
      between: [mast, tender]
      availability: 0.98
      capacity: 2Mbit/s
      latency: { upper: [{ value: 20ms, probability: 0.95 }, { value: 60ms, probability: 1 }] }
    vhf: { between: [bridge, tender], availability: 0.97, capacity: 256kbit/s, latency: 30ms, cost: 3 }

items:
  posture: { modes: [patrol, battle] }

contracts:
  tracks:
    when: posture = battle
    latency: 100ms
    reliability: 0.99
    size: 125B
    rate: 5/s
    suppliers: [radar]
    consumers: [bridge, tender]
  reports:
    when: posture = patrol
    latency: 2s
    reliability: 0.95
    rate: 100/s
    suppliers: [radar]
    consumers: [tender]
