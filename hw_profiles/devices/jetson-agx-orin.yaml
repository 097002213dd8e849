title: NVIDIA Jetson AGX Orin 64GB
idle_power_w: unknown
mass_g: unknown
volume_cm3: unknown
cost: unknown
memory_mib: {is: 65536, from: ultralytics}
slowdown: {is: 0.15, from: contention, note: "an Orin's GPU and DLAs ran 28 to 31% slower with all three busy"}
engines:
  cpu:
    power_w: unknown
    precisions: {int8: {fit: agx-orin-cpu-int8}, fp16: {fit: agx-orin-cpu-fp16}, fp32: {fit: agx-orin-cpu-fp32}}
  gpu:
    power_w: unknown
    precisions: {int8: {fit: agx-orin-gpu-int8}, fp16: {fit: agx-orin-gpu-fp16}, fp32: {fit: agx-orin-gpu-fp32}}
  dla:
    count: {is: 2, from: dla}
    power_w: unknown
    precisions:
      int8: {peak_gops: {is: 26250, from: dla, note: "half the sparse rate of one DLA"}}
# No source gives each mode's draw, so none is claimed to save power.
modes:
  - id: MAXN
  - {id: 50W, speed: {is: {gpu: 0.637, dla: 0.876}, from: dla, note: "109 of 171 TOPS, and 92 of 105"}}
  - {id: 30W, speed: {is: {gpu: 0.24, dla: 0.857}, from: dla, note: "41 of 171 TOPS, and 90 of 105"}}
  - {id: 15W, speed: {is: {gpu: 0.082, dla: 0.381}, from: dla, note: "14 of 171 TOPS, and 40 of 105"}}
sources:
  contention: https://github.com/NVIDIA/TensorRT/issues/2745
  dla: https://github.com/NVIDIA/Deep-Learning-Accelerator-SW/blob/ea61780e417c/README.md
  ultralytics: https://github.com/ultralytics/ultralytics/blob/c1c106e59e4a/docs/en/guides/nvidia-jetson.md
