# Five unlike processors behind a router. The topology and the precisions are those of figures 11 and 12 of
# patent JP7725628B2; every figure is illustrative.
processors:
- id: cpu
  kind: cpu
  memory_mib: 512
  idle_power_w: 0.8
  mass_g: 40
  volume_cm3: 50
  cost: 60
  precisions:
    int16: {gops: 20, power_w: 2}
- id: gpu_a
  kind: gpu
  memory_mib: 2048
  idle_power_w: 1.0
  mass_g: 150
  volume_cm3: 140
  cost: 300
  precisions:
    fp32: {gops: 300, power_w: 14}
    fp64: {gops: 150, power_w: 14}
- id: gpu_b
  kind: gpu
  memory_mib: 16
  idle_power_w: 1.0
  mass_g: 150
  volume_cm3: 140
  cost: 400
  precisions:
    fp32: {gops: 500, power_w: 9}
    fp64: {gops: 250, power_w: 9}
- id: fpga
  kind: fpga
  memory_mib: 4
  idle_power_w: 0.3
  mass_g: 30
  volume_cm3: 25
  cost: 120
  precisions:
    int1: {gops: 4000, power_w: 1.2}
- id: dsp
  kind: dsp
  memory_mib: 2
  idle_power_w: 0.1
  mass_g: 10
  volume_cm3: 8
  cost: 25
  precisions:
    int8: {gops: 60, power_w: 0.4}
routers:
- {id: router, idle_power_w: 0.5, mass_g: 25, volume_cm3: 30, cost: 30}
links:
- id: cpu_net
  ends: [cpu, router]
  bandwidth_mbps: 10000
  latency_ms: 0.02
- id: gpu_a_net
  ends: [gpu_a, router]
  bandwidth_mbps: 10000
  latency_ms: 0.02
- id: gpu_b_net
  ends: [gpu_b, router]
  bandwidth_mbps: 10000
  latency_ms: 0.02
- id: fpga_net
  ends: [fpga, router]
  bandwidth_mbps: 100
  latency_ms: 0.05
- id: dsp_net
  ends: [dsp, router]
  bandwidth_mbps: 10
  latency_ms: 0.05
- id: gpu_a_pcie
  ends: [cpu, gpu_a]
  bandwidth_mbps: 4000
  latency_ms: 0.01
  energy_nj_per_bit: 0.2
