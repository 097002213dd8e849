title: STM32N6 with its Neural-ART engine, on the discovery kit
idle_power_w: unknown
mass_g: unknown
volume_cm3: unknown
cost: unknown
weight_memory_kib: {is: 131072, from: kit, note: "external flash, from which weights stream"}
memory_mib: {is: 164, from: kit, note: "that flash, 32 MB of PSRAM and 4.2 MB on the chip"}
link: {bandwidth_mbps: {is: 1000, from: overview, note: Ethernet}}
power_w: {is: 0.21, from: study, note: "energy over latency for four classifiers, idle power included"}
precisions: {int8: {fit: stm32n6-npu}}
sources:
  kit: https://giacomocolosio02.github.io/stm32n6-docs/hardware_page.html
  overview: https://machdep.com/projects/stm32n6
  study: https://arxiv.org/html/2603.20174
