title: Qualcomm QCS6490, its Hexagon engine, on a Radxa Dragon Q6A
idle_power_w: {is: 2.9, from: reviews, note: at the wall}
mass_g: unknown
volume_cm3: unknown
cost: {is: 141.39, from: reviews, note: in 2025}
memory_mib: {is: 8192, from: rubik, note: "on the RUBIK Pi 3"}
forwards: true
link: {bandwidth_mbps: {is: 1000, from: rubik, note: Ethernet}}
power_w: unknown
precisions: {int8: {fit: qcs6490-npu}}
sources:
  reviews: https://github.com/geerlingguy/sbc-reviews/blob/968b675e2f81/web/data/results.yml
  rubik: https://github.com/rubikpi-ai/documentation/blob/3388bb9b6639/README.md
