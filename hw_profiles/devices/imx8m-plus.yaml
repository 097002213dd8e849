title: NXP i.MX 8M Plus, its neural engine, on a Verdin module
idle_power_w: unknown
mass_g: unknown
volume_cm3: unknown
cost: unknown
memory_mib: {is: 1024, from: verdin, note: the smallest sold}
forwards: true
link: {bandwidth_mbps: {is: 1000, from: verdin, note: Ethernet}}
power_w: unknown
precisions:
  int8: {peak_gops: {is: 2300, from: launch}}
sources:
  launch: https://www.embedded.com/multicore-processor-integrates-neural-processing-unit/
  verdin: https://github.com/zephyrproject-rtos/zephyr/blob/0b794e689db4/boards/toradex/verdin_imx8mp/doc/index.rst
