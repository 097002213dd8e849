# Six like CubeSats that relay for each other. Two have imagers, and the work is too much for those two alone.
# Any satellite or radio link may be lost. Which links should be kept up, and who runs what? All figures are illustrative.
#
#   fatbit map examples/swarm.yaml --bundle swarm.fatbit
#   fatbit run swarm.fatbit --seconds 6 --kill sat2@2
hardware:
  processors:
    - &satellite
      id: sat1
      kind: cubesat
      forwards: true
      memory_mib: 256
      idle_power_w: 0.4
      precisions: {int8: {power_w: 2}}
    - {<<: *satellite, id: sat2}
    - {<<: *satellite, id: sat3}
    - {<<: *satellite, id: sat4}
    - {<<: *satellite, id: sat5}
    - {<<: *satellite, id: sat6}
  # They fly in a line. A link costs radio time whether or not it carries anything, and more over a longer distance.
  links:
    - &near {id: 1-2, ends: [sat1, sat2], bandwidth_mbps: 20, latency_ms: 2, energy_nj_per_bit: 50, cost: 2}
    - {<<: *near, id: 2-3, ends: [sat2, sat3]}
    - {<<: *near, id: 3-4, ends: [sat3, sat4]}
    - {<<: *near, id: 4-5, ends: [sat4, sat5]}
    - {<<: *near, id: 5-6, ends: [sat5, sat6]}
    - &far {<<: *near, id: 1-3, ends: [sat1, sat3], bandwidth_mbps: 8, energy_nj_per_bit: 200, cost: 5}
    - {<<: *far, id: 2-4, ends: [sat2, sat4]}
    - {<<: *far, id: 3-5, ends: [sat3, sat5]}
    - {<<: *far, id: 4-6, ends: [sat4, sat6]}

application:
  sensors:
    - {id: optical, at: sat1, rate_hz: 4, output_bytes: 65536}
    - {id: thermal, at: sat6, rate_hz: 4, output_bytes: 16384}
  networks:
    - id: clouds
      inputs: [optical]
      output_bytes: 32768
      variants: [{id: w8, precision: int8, memory_mib: 40, latency_ms: {cubesat: 140}}]
    - id: ships
      inputs: [clouds]
      output_bytes: 512
      variants: [{id: w8, precision: int8, memory_mib: 150, latency_ms: {cubesat: 180}}]
    - id: fires
      inputs: [thermal]
      output_bytes: 512
      variants: [{id: w8, precision: int8, memory_mib: 120, latency_ms: {cubesat: 160}}]
    - id: alerts
      inputs: [{from: ships, optional: true}, {from: fires, optional: true}]
      deadline_ms: 600
      variants: [{id: w8, precision: int8, memory_mib: 10, latency_ms: {cubesat: 20}}]

objective: {cost: 1}
survive: 1
