title: Hailo-8 M.2 module, for models that it swaps through the chip in several contexts
idle_power_w: unknown
mass_g: unknown
volume_cm3: unknown
cost: unknown
link: {bandwidth_mbps: {is: 15754, from: card, note: "PCIe 3.0 x2"}}
power_w: {is: 3.19, from: benchmarks, note: "streaming ResNet-50, idle power included"}
precisions: {int8: {fit: hailo-8}}
sources:
  benchmarks: https://github.com/hailo-ai/hailo_model_zoo/blob/c83fc030e862/docs/BENCHMARKS.rst
  card: https://github.com/geerlingguy/raspberry-pi-pcie-devices/blob/fc34c54e3bad/_cards_m2/hailo-8-ai-module.md
