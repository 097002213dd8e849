title: Hailo-8L M.2 module, for one model that stays on the chip, so that frames overlap
idle_power_w: unknown
mass_g: unknown
volume_cm3: unknown
cost: {is: 70, from: kit, note: "the Raspberry Pi AI Kit, in 2024"}
link: {bandwidth_mbps: {is: 4000, from: pi, note: "a Raspberry Pi 5's PCIe 2.0 x1"}}
power_w: {is: 1.6, from: kit, note: "13 TOPS at the claimed 8 TOPS/W"}
precisions: {int8: {fit: {latency: hailo-8l, occupancy: hailo-8l-pipelined}}}
sources:
  kit: https://github.com/geerlingguy/raspberry-pi-pcie-devices/issues/650
  pi: https://education.raspberrypiaustralia.online/raspberry-pi-5-8gb-model
