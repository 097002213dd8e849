# One network with two models to choose from: the large one while there is power for it, and else the small one.
# The hardware figures are illustrative. `make examples` writes the models and their data.
#
#   fatbit map examples/alternatives/alternatives.yaml --scenario low_battery
hardware:
  processors:
    - {id: mcu, idle_power_w: 0.01, can_fail: false, precisions: {int8: {gops: 0.01, power_w: 0.1}}}
    - {id: npu, idle_power_w: 0.05, precisions: {int8: {gops: 0.2, power_w: 0.3}}}
  links:
    - {id: spi, ends: [mcu, npu], bandwidth_mbps: 20}
application:
  sensors:
    - {id: camera, at: mcu, rate_hz: 100, output_bytes: 64}
  networks:
    - id: reader
      inputs: [camera]
      model: [small.onnx, large.onnx]
      dataset: digits.npz
      max_accuracy_drop: 0.03
objective: {power_w: 1, accuracy_loss: 10}  # A point of accuracy is worth 0.1 W.
fallbacks:
  scenarios:
    - {id: low_battery, limits: {power_w: 0.03}}
