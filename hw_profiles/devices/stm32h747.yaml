title: STM32H747, its Cortex-M7 at 400 MHz, on the discovery board
idle_power_w: unknown
mass_g: unknown
volume_cm3: unknown
cost: unknown
memory_mib: {is: 35, from: board, note: "1 MB of RAM and 2 MB of flash on the chip, and 32 MB of SDRAM"}
power_w: unknown
precisions: {int8: {fit: stm32h747}}
sources:
  board: https://github.com/KwangryeolPark/Open.STM32_Examples/blob/HEAD/stm32h747i_disco/README.md
