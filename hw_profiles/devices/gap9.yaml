title: GreenWaves GAP9 at 370 MHz
idle_power_w: unknown
mass_g: unknown
volume_cm3: unknown
cost: unknown
weight_memory_kib: {is: 2048, from: mlperf, note: eMRAM}
memory_mib: {is: 3.5, from: mlperf, note: "that, and 1.5 MB of L2"}
power_w: {is: 0.065, from: mlperf, note: "the highest of four models, idle power included"}
precisions: {int8: {fit: gap9}}
sources:
  mlperf: https://github.com/mlcommons/tiny_results_v1.0/tree/c7761cf84076/closed/greenwaves-technologies
