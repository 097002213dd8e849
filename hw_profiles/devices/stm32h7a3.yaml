title: STM32H7A3, a Cortex-M7 at 280 MHz
idle_power_w: unknown
mass_g: unknown
volume_cm3: unknown
cost: unknown
# No source here gives its memory: set memory_mib and weight_memory_kib for your part.
power_w: {is: 0.136, from: mlperf, note: "the highest of four models, idle power included"}
precisions: {int8: {fit: stm32h7a3}}
sources:
  mlperf: https://github.com/mlcommons/tiny_results_v1.2/blob/cadb362343f5/summary.csv
