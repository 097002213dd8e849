title: AMD Zynq-7020 on a PYNQ-Z1, its fabric running FINN circuits
idle_power_w: unknown
mass_g: unknown
volume_cm3: unknown
cost: unknown
weight_memory_kib: {is: 630, from: manual, note: block RAM}
resources:
  luts: {is: 53200, from: manual}
  dsp: {is: 220, from: manual}
link: {bandwidth_mbps: {is: 1000, from: manual, note: Ethernet}}
power_w: unknown
# A circuit's speed depends on how it is folded: give each variant its latency.
precisions: {is: {int1: {}, int2: {}, int3: {}}, from: finn}
sources:
  finn: https://github.com/Xilinx/finn-examples/blob/810a1e775916/README.md
  manual: https://digilent.com/reference/programmable-logic/pynq-z1/reference-manual
