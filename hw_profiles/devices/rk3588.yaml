title: Rockchip RK3588S on an Orange Pi 5, 4 GB
idle_power_w: {is: 1.0, from: reviews, note: at the wall}
mass_g: unknown
volume_cm3: unknown
cost: {is: 68, from: reviews, note: in 2023}
memory_mib: {is: 4096, from: board, note: the smallest sold}
link: {bandwidth_mbps: {is: 1000, from: board, note: Ethernet}}
engines:
  cpu:  # The four Cortex-A76 cores.
    power_w: {is: 9.0, from: reviews, note: "10.0 W under stress, less idle"}
    precisions: {int8: {fit: rk3588-cpu-int8}, fp16: {fit: rk3588-cpu-fp16}, fp32: {fit: rk3588-cpu-fp32}}
  npu:
    count: {is: 3, from: pool}
    power_w: unknown
    precisions: {int8: {fit: rk3588-npu}}
sources:
  board: https://juejin.cn/post/7482422034506006566
  pool: https://github.com/swdee/go-rknnlite/blob/2383fcf318dd/example/pool/README.md
  reviews: https://github.com/geerlingguy/sbc-reviews/blob/968b675e2f81/web/data/results.yml
