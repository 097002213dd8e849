# An inspection drone: which power mode, which engine for each network, and at what precision?
#
#   fatbit map drone.yaml                          the mapping, and what each failure costs
#   fatbit map drone.yaml --down oak.link          the OAK-D drops off the bus
#   fatbit map drone.yaml --scenario low_battery   only 10 W are left
#
# The devices are the catalogue's. Every figure written in this file is illustrative.
hardware:
  devices:
    - device: jetson-orin-nx
      id: orin
      overrides:
        mass_g: 190  # On a bare carrier, with a heat sink.
        engines:
          cpu: {load_mbps: 4000}
          gpu: {load_mbps: 2000}
          dla: {load_mbps: 2000, unsupported_operators: [GridSample]}
        modes:  # Your own figures replace the catalogue's. Crossing between 25W and the others takes a reboot.
          - {id: 10W, speed: {cpu: 0.6, gpu: 0.45, dla: 0.6}, draw: {cpu: 0.35, gpu: 0.25, dla: 0.5}, enter_ms: 45000}
          - {id: 15W, speed: {cpu: 0.7, gpu: 0.67}, draw: {cpu: 0.45, gpu: 0.45}, enter_ms: 45000}
          - {id: 25W, enter_ms: 45000}
    - {device: oak-d, id: oak, attached_to: orin, overrides: {load_mbps: 400}}

application:
  sensors:
    - {id: stereo, at: oak, rate_hz: 30, output_bytes: 512000}
    - {id: camera, at: orin.cpu, rate_hz: 30, output_bytes: 1228800}
  networks:
    - id: depth
      inputs: [stereo]
      output_bytes: 128000
      priority: 5
      variants:
        - {id: fp16, precision: fp16, macs: 0.9e9, parameters: 0.6e6, memory_mib: 30, operators: [GridSample],
           latency_ms: {oak: 19}}
    - id: obstacles
      inputs: [camera, {from: depth, optional: true}]  # Without depth it goes by the picture alone.
      output_bytes: 4000
      deadline_ms: 50
      priority: 100
      essential: true
      min_accuracy: 0.88
      fallback_accuracy: 0.8
      variants:
        - {id: s-fp16, precision: fp16, accuracy: 0.92, macs: 6.0e9, parameters: 11.2e6, memory_mib: 90}
        - {id: s-int8, precision: int8, accuracy: 0.91, macs: 6.0e9, parameters: 11.2e6, memory_mib: 45,
           latency_ms: {orin.dla: 9}}
        - {id: n-int8, precision: int8, accuracy: 0.84, macs: 1.8e9, parameters: 3.2e6, memory_mib: 15,
           latency_ms: {orin.dla: 5}}
    - id: tracker
      inputs: [obstacles, {from: tracker, previous: true}]
      output_bytes: 2000
      deadline_ms: 66
      priority: 10
      variants: [{id: kalman, precision: fp32, latency_ms: {orin.cpu: 0.8}}]
    - id: odometry  # Not a network, but it takes time all the same.
      inputs: [camera]
      deadline_ms: 66
      priority: 10
      fallback_rate_hz: 15
      variants: [{id: features, precision: fp32, latency_ms: {orin.cpu: 8}}]
    - id: defects
      inputs: [camera]
      output_bytes: 400000
      rate_hz: 5
      fallback_rate_hz: 1
      variants:
        - {id: fp16, precision: fp16, accuracy: 0.81, macs: 20e9, parameters: 12e6, memory_mib: 240}
        - {id: int8, precision: int8, accuracy: 0.80, macs: 20e9, parameters: 12e6, memory_mib: 120}
    - id: classifier
      inputs: [defects]
      runs_per_frame: 8  # One for each crop.
      deadline_ms: 400
      variants: [{id: int8, precision: int8, macs: 0.06e9, parameters: 2.5e6, memory_mib: 6}]

objective: {power_w: 1, accuracy_loss: 20}  # A point of accuracy is worth 0.2 W.
limits: {power_w: 25, mass_g: 350}
fallbacks:
  scenarios:
    - {id: low_battery, limits: {power_w: 10}}
