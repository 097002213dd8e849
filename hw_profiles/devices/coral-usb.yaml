title: Coral USB Accelerator, on USB 3
idle_power_w: unknown
mass_g: unknown
volume_cm3: unknown
cost: {is: 60, from: experiments, note: "the top of 2026's range"}
link: {bandwidth_mbps: {is: 4000, from: benchmarks, note: "USB 3.0, less its 8b/10b coding"}, sharing: one_channel}
power_w: {is: 2, from: benchmarks}
peak_power_w: {is: 4.5, from: current, note: "900 mA at 5 V"}
switch_ms_per_mib: {is: 2.4, from: benchmarks, note: "VGG16 takes 296 ms to stream its 124 MiB of uncached weights"}
precisions: {int8: {fit: coral-usb}}
sources:
  benchmarks: https://coral.ai/docs/edgetpu/benchmarks/
  current: https://github.com/google-coral/edgetpu/issues/154
  experiments: https://www.x2q.net/post/google-coral-edge-tpu-experiments-2026/
