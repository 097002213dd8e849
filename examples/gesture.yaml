# Gesture recognition from video, audio and depth, on the five processors of patent JP7725628B2 (figures 11 and 12).
# The topology and precisions are the patent's; the figures are illustrative.
hardware: gesture
application:
  sensors:
    - {id: video, at: cpu, rate_hz: 25, output_bytes: 921600}
    - {id: audio, at: cpu, rate_hz: 25, output_bytes: 1280}
    - {id: depth, at: cpu, rate_hz: 25, output_bytes: 76800}
  networks:
    - id: video_cnn
      inputs: [video]
      output_bytes: 2048
      min_accuracy: 0.90
      variants:
        - {id: w8, precision: int8, accuracy: 0.93, memory_mib: 12, latency_ms: {gpu_a: 22, gpu_b: 14, cpu: 340}}
        - {id: w1, precision: int1, accuracy: 0.78, memory_mib: 2, latency_ms: {fpga: 3, gpu_a: 22, gpu_b: 14}}
    - id: audio_cnn
      inputs: [audio]
      output_bytes: 512
      variants:
        - {id: w4, precision: int4, accuracy: 0.91, memory_mib: 0.5, latency_ms: {dsp: 5, cpu: 15, gpu_a: 2, gpu_b: 1.5}}
    - id: audio_lstm
      inputs: [audio_cnn]
      output_bytes: 512
      variants:
        - {id: w32, precision: fp32, accuracy: 0.95, memory_mib: 24, latency_ms: {gpu_a: 6, gpu_b: 4}}
    - id: depth_bnn
      inputs: [depth]
      output_bytes: 256
      variants:
        - {id: w1, precision: int1, accuracy: 0.88, memory_mib: 1, latency_ms: {fpga: 2, gpu_a: 9, gpu_b: 6, cpu: 120}}
    - id: fusion_mlp
      inputs: [video_cnn, audio_lstm, depth_bnn]
      deadline_ms: 60
      variants:
        - {id: w8, precision: int8, accuracy: 0.96, memory_mib: 3, latency_ms: {cpu: 1, gpu_a: 0.5, gpu_b: 0.4}}
