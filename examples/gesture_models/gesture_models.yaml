# Figures 11 and 12 of patent JP7725628B2 with real models. `make examples` trains them on stand-in data: see signals.py.
#
#   fatbit map examples/gesture_models/gesture_models.yaml --bundle gesture.fatbit
#   fatbit run gesture.fatbit --hooks examples/gesture_models/hooks.py --seconds 6 --kill gpu_b@2 --kill fpga@4
hardware: gesture
application:
  sensors:
    - {id: video, at: cpu, rate_hz: 25, output_bytes: 2304}
    - {id: audio, at: cpu, rate_hz: 25, output_bytes: 256}
    - {id: depth, at: cpu, rate_hz: 25, output_bytes: 576}
  networks:
    - {id: video_cnn, inputs: [video], model: video_cnn.onnx}
    - {id: audio_cnn, inputs: [audio], model: audio_cnn.onnx}
    - {id: audio_lstm, inputs: [audio_cnn], model: audio_lstm.onnx}
    - {id: depth_bnn, inputs: [depth], model: depth_bnn.onnx}
    - {id: fusion_mlp, inputs: [video_cnn, audio_lstm, depth_bnn], model: fusion_mlp.onnx, deadline_ms: 60}
# Figure 12's own placement. These models are so small that fewer processors would do, and fatbit says what that saves.
pinned:
  video_cnn: {processor: gpu_b}
  audio_cnn: {processor: dsp}
  audio_lstm: {processor: gpu_a}
  depth_bnn: {processor: fpga}
  fusion_mlp: {processor: cpu}
