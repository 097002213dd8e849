# A meter reader: a camera, a float host, and a frugal int8 accelerator with too little memory for 8-bit weights.
# The hardware figures are illustrative. `make examples` writes the model and its data.
hardware:
  processors:
    - id: host
      idle_power_w: 0.2
      precisions: {fp32: {gops: 0.2, power_w: 2}}
    - id: accelerator
      idle_power_w: 0.005
      weight_memory_kib: 16
      precisions: {int8: {gops: 1, power_w: 0.05}}
  links:
    - {id: spi, ends: [host, accelerator], bandwidth_mbps: 20}
application:
  sensors:
    - {id: camera, at: host, rate_hz: 100, output_bytes: 64}
  networks:
    - id: reader
      inputs: [camera]
      model: digits.onnx
      dataset: digits.npz
      max_accuracy_drop: 0.02
      deadline_ms: 10
