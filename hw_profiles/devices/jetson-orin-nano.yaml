title: NVIDIA Jetson Orin Nano 8GB
idle_power_w: unknown
mass_g: {is: 345, from: mini, note: "with the reComputer Mini's carrier, fan and enclosure"}
volume_cm3: {is: 251, from: mini, note: "63 × 95 × 42 mm, likewise"}
cost: unknown
memory_mib: {is: 8192, from: mini}
engines:
  cpu:
    power_w: unknown
    precisions: {int8: {fit: orin-nano-cpu-int8}, fp16: {fit: orin-nano-cpu-fp16}, fp32: {fit: orin-nano-cpu-fp32}}
  gpu:
    power_w: unknown
    precisions:
      int8: {fit: orin-nano-gpu-fp16}  # Nobody measured int8 here, so no gain is claimed.
      fp16: {fit: orin-nano-gpu-fp16}
      fp32: {peak_gops: {is: 1310, from: matmul, note: "the best matrix product measured"}}
sources:
  matmul: https://github.com/zzc0721/torch-performance-test-data/issues/110
  mini: https://github.com/Seeed-Studio/wiki-documents/blob/014ccc1fcdc6/docs/Edge/NVIDIA_Jetson/reComputer_Jetson_Series/reComputer_Mini/reComputer_Mini_Getting_Started.md
