# A 6U CubeSat. Radiation resets any part at any time and nobody can be asked, so every fallback goes on board.
#
#   fatbit map cubesat.yaml                       the mapping, and the single points of failure
#   fatbit map cubesat.yaml --scenario eclipse    what runs on 4 W
#   fatbit map cubesat.yaml --bundle flight.fat   the table of fallbacks, to upload
#
# The devices are the catalogue's. Every figure written in this file is illustrative.
hardware:
  routers:
    - {id: backplane, idle_power_w: 0.2}
  devices:
    - device: stm32h747  # The flight computer, which reads the imager.
      id: obc
      attached_to: backplane
      overrides: {idle_power_w: 0.15, power_w: 0.5, load_mbps: 50, link: {bandwidth_mbps: 100}}
    - device: kria-k26
      id: kria
      attached_to: backplane
      overrides:
        idle_power_w: 3.9
        link: {bandwidth_mbps: 1000}
        engines:
          cpu: {power_w: 1.2, load_mbps: 400}
          dpu: {power_w: 4, load_mbps: 400}
          fabric: {power_w: 1.5, load_mbps: 100}
    - device: oak-d  # Its Myriad X, on a bare board.
      id: myriad
      attached_to: backplane
      overrides: {idle_power_w: 0.9, power_w: 1.6, load_mbps: 200, link: {bandwidth_mbps: 480}}

application:
  sensors:
    - {id: imager, at: obc, rate_hz: 4, output_bytes: 786432}
  networks:
    - id: clouds
      inputs: [imager]
      output_bytes: 786432  # The tile, if it is clear.
      priority: 10
      min_accuracy: 0.9
      fallback_accuracy: 0.85
      fallback_rate_hz: 0.5
      variants:
        - {id: int8, precision: int8, accuracy: 0.95, macs: 0.6e9, parameters: 1.5e6, memory_mib: 40}
        - {id: binary, precision: int1, accuracy: 0.91, latency_ms: {kria.fabric: 2}, resources: {luts: 46000}}
        - {id: tiny, precision: int8, accuracy: 0.86, macs: 0.02e9, parameters: 0.1e6, memory_mib: 0.4}
    - id: ships
      inputs: [clouds]
      output_bytes: 98304  # The chips around each ship.
      priority: 5
      min_accuracy: 0.85
      fallback_accuracy: 0.75
      fallback_rate_hz: 0.5
      variants:
        - {id: large, precision: int8, accuracy: 0.89, macs: 22e9, parameters: 26e6, memory_mib: 150}
        - {id: small, precision: int8, accuracy: 0.78, macs: 2.8e9, parameters: 3.2e6, memory_mib: 40}
    - id: compress  # For the downlink. The fabric has room for this or for the binary network, not both.
      inputs: [ships]
      fallback_rate_hz: 0.5
      variants:
        - {id: circuit, precision: int16, latency_ms: {kria.fabric: 1}, resources: {luts: 38000}}
        - {id: software, precision: int8, latency_ms: {kria.cpu: 45, obc: 400}}

objective: {power_w: 1, accuracy_loss: 10}
limits: {power_w: 12}
fallbacks:
  scenarios:
    - {id: eclipse, limits: {power_w: 4}}
