title: Hailo-8 M.2 module, for one model that stays on the chip, so that frames overlap
idle_power_w: unknown
mass_g: unknown
volume_cm3: unknown
cost: unknown
link: {bandwidth_mbps: {is: 15754, from: card, note: "PCIe 3.0 x2"}}
power_w: {is: 3.19, from: benchmarks, note: "streaming ResNet-50, idle power included"}
precisions: {int8: {fit: {latency: hailo-8, occupancy: hailo-8-pipelined}}}
sources:
  benchmarks: https://github.com/hailo-ai/hailo_model_zoo/blob/c83fc030e862/docs/BENCHMARKS.rst
  card: https://github.com/geerlingguy/raspberry-pi-pcie-devices/blob/fc34c54e3bad/_cards_m2/hailo-8-ai-module.md
