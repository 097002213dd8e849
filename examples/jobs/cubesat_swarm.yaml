# Six CubeSats: which radio links should be kept up, so that the work survives any one loss?
#
#   fatbit map cubesat_swarm.yaml   the links that carry the work, and the spares that stay up beside them
#
# The devices are the catalogue's. Every figure written in this file is illustrative.
hardware:
  devices:
    # Only `eye` has an imager and only `relay` sees the ground, so no plan could make up for either.
    - device: stm32h747
      id: eye
      overrides: &small {cost: 0, forwards: true, can_fail: false}
    - {device: stm32h747, id: relay, overrides: *small}
    - {device: oak-d, id: sat, count: 4, overrides: {cost: 0, forwards: true}}
  # The satellites are in orbit already, and cost nothing more. A link costs radio time whether or not it carries
  # anything, and more over a longer distance.
  links:
    - &near {id: eye-1, ends: [eye, sat1], bandwidth_mbps: 20, latency_ms: 5, cost: 2, sharing: one_channel}
    - {<<: *near, id: eye-2, ends: [eye, sat2]}
    - {<<: *near, id: 1-2, ends: [sat1, sat2]}
    - {<<: *near, id: 1-3, ends: [sat1, sat3]}
    - {<<: *near, id: 2-4, ends: [sat2, sat4]}
    - {<<: *near, id: 3-4, ends: [sat3, sat4]}
    - {<<: *near, id: 3-relay, ends: [sat3, relay]}
    - {<<: *near, id: 4-relay, ends: [sat4, relay]}
    - &far {<<: *near, id: eye-3, ends: [eye, sat3], bandwidth_mbps: 8, cost: 5}
    - {<<: *far, id: 2-relay, ends: [sat2, relay]}

application:
  sensors:
    - {id: imager, at: eye, rate_hz: 1, output_bytes: 786432}
  networks:
    - id: clouds
      inputs: [imager]
      output_bytes: 786432
      variants: [{id: int8, precision: int8, macs: 0.6e9, parameters: 1.5e6, memory_mib: 40}]
    - id: ships
      inputs: [clouds]
      output_bytes: 98304
      variants: [{id: fp16, precision: fp16, macs: 14e9, parameters: 11e6, memory_mib: 150}]
    - id: compress
      inputs: [ships]
      variants: [{id: software, precision: int8, latency_ms: {relay: 400}}]

objective: {cost: 1}
survive: 1
