# Digits split into four wavelet bands, each read by a small network of its own width, and a fusion of their scores.
# `make examples` trains them and writes application.json. single.yaml has one network on the same hardware.
# The hardware figures are illustrative.
hardware:
  processors:
    - {id: host, idle_power_w: 0.002, can_fail: false, precisions: {fp32: {gops: 0.02, power_w: 0.2}}}
    - {id: npu, idle_power_w: 0.001, precisions: {int8: {gops: 0.1, power_w: 0.1}}}
    - {id: fpga, idle_power_w: 0.0002, precisions: {int1: {gops: 1, power_w: 0.05}}}
  links:
    - {id: npu_bus, ends: [host, npu], bandwidth_mbps: 50}
    - {id: fpga_bus, ends: [host, fpga], bandwidth_mbps: 50}
application: application.json
