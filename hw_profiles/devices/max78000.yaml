title: Analog Devices MAX78000, its convolution engine
idle_power_w: unknown
mass_g: unknown
volume_cm3: unknown
cost: unknown
weight_memory_kib: {is: 432, from: synthesis}
max_weight_bits: {is: 8, from: synthesis}
read_word_bits: {is: 8, from: synthesis, note: "each layer's weights take 1, 2, 4 or 8 bits"}
power_w: unknown
precisions: {int8: {}}  # No source gives its speed, so it runs only what you have timed.
sources:
  synthesis: https://github.com/analogdevicesinc/ai8x-synthesis/blob/ab4f4c01f205/README.md
