# An eight-camera site: what is the cheapest set of parts that keeps detecting through any one failure?
#
#   fatbit map camera_site.yaml                    that set, and what each failure costs
#   fatbit map camera_site_pinned.yaml             how good the owner's own placement is
#   fatbit most-streams camera_site.yaml           how many cameras it takes to fill it
#
# The devices are the catalogue's. Every figure written here, and in the owner's sheet of timings, is illustrative.
hardware:
  processors:
    # Decodes the cameras and runs nothing. With it gone there is no picture, so no plan is made for that.
    - {id: recorder, precisions: {}, idle_power_w: 6, can_fail: false}
  routers:
    - {id: switch, idle_power_w: 2, cost: 20, can_fail: false}
    - {id: hub, idle_power_w: 0.5, cost: 25}
  links:
    - {id: uplink, ends: [recorder, switch], bandwidth_mbps: 1000, can_fail: false}
    - {id: usb, ends: [pi, hub], bandwidth_mbps: 4000, sharing: one_channel}
  devices:
    - {device: raspberry-pi-5, id: pi, attached_to: switch}
    - {device: hailo-8l, id: hailo, attached_to: pi, overrides: {idle_power_w: 0.7}}
    - {device: coral-usb, id: coral, count: 2, attached_to: hub, overrides: {idle_power_w: 0.4}}
    - {device: rk3588, id: rk, attached_to: switch, overrides: {engines: {npu: {power_w: 1.2}}}}

application:
  sensors:
    - {id: cameras, at: recorder, streams: 8, rate_hz: 5, output_bytes: 691200}
  networks:
    - id: detect  # Runs once for each camera; cameras on one processor share the model.
      inputs: [cameras]
      output_bytes: 60000  # The crops.
      deadline_ms: 200
      priority: 10
      essential: true
      variants: [{id: int8, precision: int8, macs: 4.4e9, parameters: 3.2e6, weight_kib: 3200, memory_mib: 8}]
    - id: plates
      inputs: [detect]
      merges: true  # One batch of crops, from all the cameras.
      runs_per_frame: 4
      priority: 2
      variants: [{id: int8, precision: int8, macs: 0.15e9, parameters: 0.5e6, weight_kib: 500, memory_mib: 2}]
    - id: faces
      inputs: [detect]
      merges: true
      runs_per_frame: 4
      variants: [{id: int8, precision: int8, macs: 0.22e9, parameters: 1.0e6, weight_kib: 1000, memory_mib: 3}]

timings: camera_site_timings.csv
objective: {cost: 1}
limits: {power_w: 30, cost: 500}
survive: 1
