title: TI TDA4VM, its matrix engine
idle_power_w: unknown
mass_g: unknown
volume_cm3: unknown
cost: unknown
forwards: true
power_w: unknown
precisions:
  int8: {peak_gops: {is: 8000, from: analysis, note: "64 × 64 MACs at 1 GHz"}}
sources:
  analysis: https://mominux.com/?p=2082
