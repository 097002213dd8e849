title: AMD Kria K26 module, with one B4096 DPU at 300 MHz
idle_power_w: unknown
mass_g: unknown
volume_cm3: unknown
cost: unknown
memory_mib: {is: 4096, from: datasheet}
engines:
  cpu:  # No source gives its speed, so it runs only what you have timed.
    power_w: unknown
    precisions: {fp32: {}}
  dpu:
    power_w: {is: 7.9, from: design, note: "the vendor's estimate for the whole chip, with the smaller B3136"}
    precisions: {int8: {fit: kria-k26-dpu}}
  fabric:  # Circuits of your own: give each variant its latency and its resources.
    power_w: unknown
    precisions: {int32: {}}
    resources:
      luts: {is: 73754, from: design, note: "117,120, less the 43,366 of a B3136; a B4096 takes somewhat more"}
      dsp: {is: 606, from: guide, note: "1,248, less the 642 of a B4096"}
sources:
  datasheet: https://docslib.org/doc/12828233/kria-k26-som-data-sheet
  design: https://xilinx.github.io/kria-apps-docs/kv260/2021.1/build/html/docs/nlp-smartvision/docs/hw_arch_accel_nlp.html
  guide: https://manualshive.com/en/manual/xilinx/dpu-ip/3410384?page=21
