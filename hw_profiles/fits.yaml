# Written by benchmarks/latency_fit.py from published measurements; docs/hardware.md names their sources.
hailo-8:
  ms_per: {run: 5.163, gmac: 0.1518, mparam: 0.2175, traffic: 0.02754, root_gmac: 0.02893}
  safe_factor: 2.58
  gmacs_seen: [0.14, 257.6]
  coarser:
    ms_per: {run: 7.084, gmac: 0.2856}
    safe_factor: 4.29
    gmacs_seen: [0.14, 257.6]
hailo-8-pipelined:
  ms_per: {run: 0.1418, gmac: 0.1412, traffic: 0.01496, root_gmac: 0.03192}
  safe_factor: 4.07
  gmacs_seen: [0.08, 1175.0]
  coarser:
    ms_per: {run: 0.1601, gmac: 0.1564}
    safe_factor: 4.12
    gmacs_seen: [0.08, 1175.0]
hailo-8l:
  ms_per: {run: 3.211, gmac: 0.376, mparam: 0.2292, traffic: 0.01575}
  safe_factor: 3.55
  gmacs_seen: [0.14, 1175.0]
  coarser:
    ms_per: {run: 4.77, gmac: 0.4844}
    safe_factor: 3.77
    gmacs_seen: [0.14, 1175.0]
hailo-8l-pipelined:
  ms_per: {run: 0.1721, gmac: 0.3233, traffic: 0.04424, root_gmac: 0.01308}
  safe_factor: 10.78
  gmacs_seen: [0.08, 103.0]
  coarser:
    ms_per: {run: 0.1863, gmac: 0.3554}
    safe_factor: 10.62
    gmacs_seen: [0.08, 103.0]
coral-usb:
  ms_per: {run: 1.985, gmac: 1.395, mparam: 1.602}
  safe_factor: 2.77
  cached_mparams: 8.0
  gmacs_seen: [0.3155, 20.23]
  coarser:
    ms_per: {run: 0.9415, gmac: 2.803}
    safe_factor: 5.67
    gmacs_seen: [0.3155, 20.23]
coral-pcie:
  ms_per: {run: 1.635, gmac: 1.818, mparam: 1.772}
  safe_factor: 2.0
  cached_mparams: 8.0
  gmacs_seen: [0.3155, 20.23]
  coarser:
    ms_per: {run: 0.3183, gmac: 3.522}
    safe_factor: 6.46
    gmacs_seen: [0.3155, 20.23]
agx-orin-gpu-fp16:
  ms_per: {run: 0.9695, gmac: 0.03026, mparam: 0.01531, traffic: 0.5257, root_gmac: 5.154e-05}
  safe_factor: 1.64
  gmacs_seen: [0.2125, 157.8]
  coarser:
    ms_per: {run: 1.222, gmac: 0.1702}
    safe_factor: 1.84
    gmacs_seen: [0.2125, 157.8]
orin-nx-gpu-fp16:
  ms_per: {run: 1.574, gmac: 0.09231, mparam: 0.02278, traffic: 1.263, root_gmac: 1.91e-06}
  safe_factor: 1.63
  gmacs_seen: [0.2125, 157.8]
  coarser:
    ms_per: {run: 1.995, gmac: 0.4358}
    safe_factor: 1.66
    gmacs_seen: [0.2125, 157.8]
orin-nano-gpu-fp16:
  ms_per: {run: 1.989, gmac: 0.02458, mparam: 0.04119, traffic: 2.27, root_gmac: 0.01243}
  safe_factor: 1.7
  gmacs_seen: [0.2125, 157.8]
  coarser:
    ms_per: {run: 2.621, gmac: 0.6921}
    safe_factor: 1.99
    gmacs_seen: [0.2125, 157.8]
kria-k26-dpu:
  ms_per: {run: 0.534, gmac: 1.952, mparam: 0.09345, traffic: 0.5218, root_gmac: 0.8828}
  safe_factor: 1.81
  gmacs_seen: [0.0135, 20.23]
  coarser:
    ms_per: {run: 0.4024, gmac: 2.803}
    safe_factor: 5.66
    gmacs_seen: [0.0135, 437.5]
rk3588-npu:
  ms_per: {run: 1.199, gmac: 1.004, mparam: 0.04702, traffic: 2.473, root_gmac: 0.318}
  safe_factor: 1.57
  gmacs_seen: [0.3155, 55.1]
  coarser:
    ms_per: {run: 2.198, gmac: 1.813}
    safe_factor: 1.99
    gmacs_seen: [0.3155, 55.1]
myriad-x:
  ms_per: {run: 0.4568, gmac: 8.745, traffic: 17.64}
  safe_factor: 1.57
  gmacs_seen: [1.373, 16.67]
  coarser:
    ms_per: {run: 5.426, gmac: 14.06}
    safe_factor: 1.89
    gmacs_seen: [1.373, 16.67]
stm32n6-npu:
  ms_per: {run: 0.1807, gmac: 2.245, mparam: 4.047, traffic: 1.475, root_gmac: 4.282}
  safe_factor: 3.65
  gmacs_seen: [0.003979, 0.58]
  coarser:
    ms_per: {run: 1.183, gmac: 28.04}
    safe_factor: 4.99
    gmacs_seen: [0.003979, 0.58]
stm32h747:
  ms_per: {gmac: 3476.0, mparam: 31.71}
  safe_factor: 2.0
  gmacs_seen: [0.003953, 0.58]
  coarser:
    ms_per: {run: 3.475, gmac: 3803.0}
    safe_factor: 2.0
    gmacs_seen: [0.003953, 0.58]
pi-5-cpu-fp16:
  ms_per: {run: 0.007379, gmac: 7.053, mparam: 0.1331, traffic: 3.714, root_gmac: 7.165}
  safe_factor: 1.75
  gmacs_seen: [0.02937, 15.47]
  coarser:
    ms_per: {run: 1.858, gmac: 13.92}
    safe_factor: 1.8
    gmacs_seen: [0.02937, 15.47]
rk3588-cpu-fp16:
  ms_per: {run: 0.002235, gmac: 0.09233, mparam: 0.2063, traffic: 3.097, root_gmac: 8.81}
  safe_factor: 1.85
  gmacs_seen: [0.02937, 15.47]
  coarser:
    ms_per: {run: 2.454, gmac: 6.918}
    safe_factor: 2.04
    gmacs_seen: [0.02937, 15.47]
agx-orin-cpu-fp16:
  ms_per: {run: 1.36, gmac: 0.4568, mparam: 0.05732, traffic: 3.976, root_gmac: 3.434}
  safe_factor: 1.75
  gmacs_seen: [0.02937, 15.47]
  coarser:
    ms_per: {run: 3.147, gmac: 2.995}
    safe_factor: 2.06
    gmacs_seen: [0.02937, 15.47]
orin-nano-cpu-fp16:
  ms_per: {run: 0.064, gmac: 1.452, mparam: 0.0263, traffic: 1.883, root_gmac: 9.988}
  safe_factor: 1.88
  gmacs_seen: [0.02937, 15.47]
  coarser:
    ms_per: {run: 3.054, gmac: 6.965}
    safe_factor: 2.02
    gmacs_seen: [0.02937, 15.47]
qcs6490-npu:
  ms_per: {run: 0.9168, gmac: 0.5328, traffic: 0.2739}
  safe_factor: 2.75
  gmacs_seen: [0.04331, 26.09]
  coarser:
    ms_per: {run: 0.9555, gmac: 0.599}
    safe_factor: 2.65
    gmacs_seen: [0.04331, 26.09]
stm32h7a3:
  ms_per: {run: 0.3463, gmac: 3410.0}
  safe_factor: 2.0
  gmacs_seen: [0.000264, 0.0125]
  coarser:
    ms_per: {run: 0.3463, gmac: 3410.0}
    safe_factor: 2.0
    gmacs_seen: [0.000264, 0.0125]
gap9:
  ms_per: {run: 0.1882, gmac: 46.74}
  safe_factor: 3.2
  gmacs_seen: [0.000264, 0.0125]
  coarser:
    ms_per: {run: 0.1882, gmac: 46.74}
    safe_factor: 2.35
    gmacs_seen: [0.000264, 0.0125]
agx-orin-gpu-int8:
  ms_per: {run: 0.789, gmac: 0.02463, mparam: 0.01246, traffic: 0.4278, root_gmac: 4.194e-05}
  safe_factor: 1.9
  gmacs_seen: [0.2125, 157.8]
  coarser:
    ms_per: {run: 0.9945, gmac: 0.1385}
    safe_factor: 2.13
    gmacs_seen: [0.2125, 157.8]
agx-orin-gpu-fp32:
  ms_per: {run: 1.812, gmac: 0.05655, mparam: 0.02861, traffic: 0.9825, root_gmac: 9.632e-05}
  safe_factor: 1.82
  gmacs_seen: [0.2125, 157.8]
  coarser:
    ms_per: {run: 2.284, gmac: 0.3181}
    safe_factor: 2.05
    gmacs_seen: [0.2125, 157.8]
orin-nx-gpu-int8:
  ms_per: {run: 1.135, gmac: 0.06655, mparam: 0.01642, traffic: 0.9106, root_gmac: 1.377e-06}
  safe_factor: 2.04
  gmacs_seen: [0.2125, 157.8]
  coarser:
    ms_per: {run: 1.438, gmac: 0.3142}
    safe_factor: 2.07
    gmacs_seen: [0.2125, 157.8]
orin-nx-gpu-fp32:
  ms_per: {run: 3.286, gmac: 0.1927, mparam: 0.04755, traffic: 2.636, root_gmac: 3.987e-06}
  safe_factor: 1.66
  gmacs_seen: [0.2125, 157.8]
  coarser:
    ms_per: {run: 4.164, gmac: 0.9097}
    safe_factor: 1.69
    gmacs_seen: [0.2125, 157.8]
orin-nano-super-gpu-int8:
  ms_per: {run: 1.051, gmac: 0.06162, mparam: 0.01521, traffic: 0.8431, root_gmac: 1.275e-06}
  safe_factor: 1.97
  gmacs_seen: [0.2125, 157.8]
  coarser:
    ms_per: {run: 1.332, gmac: 0.2909}
    safe_factor: 2.0
    gmacs_seen: [0.2125, 157.8]
orin-nano-super-gpu-fp16:
  ms_per: {run: 1.522, gmac: 0.08925, mparam: 0.02203, traffic: 1.221, root_gmac: 1.847e-06}
  safe_factor: 1.71
  gmacs_seen: [0.2125, 157.8]
  coarser:
    ms_per: {run: 1.929, gmac: 0.4214}
    safe_factor: 1.74
    gmacs_seen: [0.2125, 157.8]
orin-nano-super-gpu-fp32:
  ms_per: {run: 2.944, gmac: 0.1727, mparam: 0.04261, traffic: 2.362, root_gmac: 3.573e-06}
  safe_factor: 1.7
  gmacs_seen: [0.2125, 157.8]
  coarser:
    ms_per: {run: 3.732, gmac: 0.8152}
    safe_factor: 1.73
    gmacs_seen: [0.2125, 157.8]
pi-5-cpu-int8:
  ms_per: {run: 0.006724, gmac: 6.427, mparam: 0.1213, traffic: 3.384, root_gmac: 6.529}
  safe_factor: 1.99
  gmacs_seen: [0.02937, 15.47]
  coarser:
    ms_per: {run: 1.693, gmac: 12.68}
    safe_factor: 2.04
    gmacs_seen: [0.02937, 15.47]
rk3588-cpu-int8:
  ms_per: {run: 0.002487, gmac: 0.1027, mparam: 0.2295, traffic: 3.446, root_gmac: 9.802}
  safe_factor: 3.02
  gmacs_seen: [0.02937, 15.47]
  coarser:
    ms_per: {run: 2.73, gmac: 7.697}
    safe_factor: 3.33
    gmacs_seen: [0.02937, 15.47]
agx-orin-cpu-int8:
  ms_per: {run: 1.507, gmac: 0.5063, mparam: 0.06353, traffic: 4.407, root_gmac: 3.806}
  safe_factor: 3.6
  gmacs_seen: [0.02937, 15.47]
  coarser:
    ms_per: {run: 3.488, gmac: 3.32}
    safe_factor: 4.24
    gmacs_seen: [0.02937, 15.47]
orin-nano-cpu-int8:
  ms_per: {run: 0.06113, gmac: 1.387, mparam: 0.02512, traffic: 1.799, root_gmac: 9.541}
  safe_factor: 3.24
  gmacs_seen: [0.02937, 15.47]
  coarser:
    ms_per: {run: 2.917, gmac: 6.653}
    safe_factor: 3.48
    gmacs_seen: [0.02937, 15.47]
orin-nx-cpu-fp16:
  ms_per: {run: 1.798, gmac: 0.6039, mparam: 0.07578, traffic: 5.256, root_gmac: 4.54}
  safe_factor: 2.15
  gmacs_seen: [0.02937, 15.47]
  coarser:
    ms_per: {run: 4.16, gmac: 3.96}
    safe_factor: 2.54
    gmacs_seen: [0.02937, 15.47]
pi-5-cpu-fp32:
  ms_per: {run: 0.0149, gmac: 14.25, mparam: 0.2688, traffic: 7.501, root_gmac: 14.47}
  safe_factor: 1.82
  gmacs_seen: [0.02937, 15.47]
  coarser:
    ms_per: {run: 3.753, gmac: 28.11}
    safe_factor: 1.88
    gmacs_seen: [0.02937, 15.47]
rk3588-cpu-fp32:
  ms_per: {run: 0.004514, gmac: 0.1865, mparam: 0.4167, traffic: 6.255, root_gmac: 17.79}
  safe_factor: 1.93
  gmacs_seen: [0.02937, 15.47]
  coarser:
    ms_per: {run: 4.956, gmac: 13.97}
    safe_factor: 2.13
    gmacs_seen: [0.02937, 15.47]
agx-orin-cpu-fp32:
  ms_per: {run: 2.747, gmac: 0.9226, mparam: 0.1158, traffic: 8.031, root_gmac: 6.936}
  safe_factor: 1.82
  gmacs_seen: [0.02937, 15.47]
  coarser:
    ms_per: {run: 6.356, gmac: 6.049}
    safe_factor: 2.15
    gmacs_seen: [0.02937, 15.47]
orin-nx-cpu-fp32:
  ms_per: {run: 3.632, gmac: 1.22, mparam: 0.1531, traffic: 10.62, root_gmac: 9.17}
  safe_factor: 2.24
  gmacs_seen: [0.02937, 15.47]
  coarser:
    ms_per: {run: 8.402, gmac: 7.998}
    safe_factor: 2.65
    gmacs_seen: [0.02937, 15.47]
orin-nano-cpu-fp32:
  ms_per: {run: 0.1293, gmac: 2.933, mparam: 0.05312, traffic: 3.803, root_gmac: 20.17}
  safe_factor: 1.96
  gmacs_seen: [0.02937, 15.47]
  coarser:
    ms_per: {run: 6.168, gmac: 14.07}
    safe_factor: 2.1
    gmacs_seen: [0.02937, 15.47]
datasheet:
  ms_per: {run: 2.256, gmac: 4.471}
  safe_factor: 4.97
