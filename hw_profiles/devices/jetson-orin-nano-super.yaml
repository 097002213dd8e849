title: NVIDIA Jetson Orin Nano Super developer kit
idle_power_w: unknown
mass_g: unknown
volume_cm3: unknown
cost: {is: 249, from: review}
memory_mib: {is: 8192, from: ultralytics}
engines:
  cpu:  # The Orin Nano's fits: the same cores, at a lower clock.
    power_w: unknown
    precisions: {int8: {fit: orin-nano-cpu-int8}, fp16: {fit: orin-nano-cpu-fp16}, fp32: {fit: orin-nano-cpu-fp32}}
  gpu:
    power_w: unknown
    precisions: {int8: {fit: orin-nano-super-gpu-int8}, fp16: {fit: orin-nano-super-gpu-fp16}, fp32: {fit: orin-nano-super-gpu-fp32}}
sources:
  review: https://www.brojogopalsapui.com/ai-foundations/sub_contents/AI_hardware/jetson_orin_nano_light.html
  ultralytics: https://github.com/ultralytics/ultralytics/blob/c1c106e59e4a/docs/en/guides/nvidia-jetson.md
