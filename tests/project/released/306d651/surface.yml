blocks:
  semcom_array_channel: dataset sequence user elements receive sample_rate_hz level_dbfs noise_dbfs seed inputs/stream
    outputs/stream
  semcom_beam_controller: beams address user model probe probes_per_slot hysteresis_db slot_s timeout_s warning_probability
    warning_horizon_s driver inputs/predictions inputs/power inputs/user outputs/beam outputs/blockage outputs/log
  semcom_beam_display: model dataset truth sequence gui_hint inputs/stream inputs/positions inputs/masks inputs/predictions
    inputs/log outputs/user
  semcom_beam_predictor: model top coverage live max_age_s remote_cameras array codebook heights_m one_clock inputs/positions
    inputs/masks outputs/predictions outputs/status outputs/users
  semcom_beamformer: elements receive codebook oversampling spacing calibration phase_bits beam inputs/stream inputs/beam
    outputs/stream
  semcom_decoder: model decoder snr_db budget posterior vlen inputs/stream outputs/stream outputs/readings outputs/constellation
    outputs/items
  semcom_distance_channel: budget distance_m follow_tags seed symbol_level sample_rate_hz snr_ceiling_db doppler_hz
    rician_k_db cfo_hz clock_ppm dc_offset level_dbfs noise_dbfs profile continuous_fading shadowing_time_s interval_s
    noise inputs/stream inputs/distance outputs/stream
  semcom_encoder: model per_burst input_type vlen inputs/stream inputs/distances inputs/items outputs/stream outputs/sent
  semcom_fleet: model sample_rate_hz interval_s live inputs/positions outputs/stream outputs/sent
  semcom_framer: payload_symbols level_dbfs run inputs/stream outputs/stream
  semcom_gap_source: source column unit readings model repeat seed vlen outputs/stream
  semcom_gpio_steering: pins strobe active_low bank beams clock timed lead_s mboard inputs/beam outputs/command
    outputs/steered
  semcom_link_display: model window gui_hint inputs/sent inputs/readings inputs/constellation
  semcom_link_monitor: estimator report model window inputs/sent inputs/readings outputs/history
  semcom_power_meter: sample_rate_hz samples settle_s inputs/stream inputs/beam outputs/power
  semcom_radio_sink: device frequency_hz sample_rate_hz gain_db antenna lo_offset_hz clock_source continuous inputs/stream
  semcom_radio_source: device frequency_hz sample_rate_hz gain_db antenna lo_offset_hz clock_source outputs/stream
  semcom_readout: block_id text gui_hint
  semcom_receiver: model sample_rate_hz decoder budget posterior vlen inputs/stream outputs/stream outputs/readings
    outputs/constellation outputs/items
  semcom_scene_sounder: dataset sequence user inputs/positions inputs/beam inputs/user outputs/stream
  semcom_scene_source: dataset sequence cameras positions origin_deg rate_hz speed repeat heights_m outputs/stream
    outputs/positions
  semcom_segmenter: model classes class_map size inputs/stream outputs/masks
  semcom_sigmf_sink: path sample_rate_hz frequency_hz datatype description overwrite inputs/stream inputs/sent
  semcom_sigmf_source: path sample_rate_hz frequency_hz channel datatype file_rate_hz repeat invert outputs/stream
  semcom_synchroniser: sample_rate_hz inputs/stream outputs/stream
  semcom_tracker: model interval_s inputs/readings outputs/track
  semcom_transmitter: model per_burst input_type sample_rate_hz interval_s continuous level_dbfs emulate_distance
    full_snr_db budget run vlen inputs/stream inputs/distances inputs/items outputs/stream outputs/sent
commands:
  gr-semcom: --version
  gr-semcom beam: ''
  gr-semcom beam camera: --name --send --to --segmenter --classes --fps --repeat --duration --json
  gr-semcom beam control: --from --predictions --bind --pull --lockstep --array --model --user --probes --hysteresis
    --slot --timeout --warnings --warn-above --warn-within --log --sequence --telemetry --beams --elements --codebook
    --oversampling --spacing --calibration --phase-bits --mirror --chips --wiring --pins --strobe --active-low --bank
    --timed --power --settle --freq --frequency --rate --sample-rate --lo-offset --clock-source --gain --antenna
    --duration --force --seed --json
  gr-semcom beam demo: --out --model --position-model --segmenter --probes --telemetry --no-telemetry --seed --json
  gr-semcom beam evaluate: --model --segmenter --gps-error --all --probes --plot --seed --json
  gr-semcom beam predict: --model --out -o --top --segmenter --gps-error --probes --json
  gr-semcom beam record: --array --camera --positions --origin --user --interval --split --append --beams --elements
    --codebook --oversampling --spacing --calibration --phase-bits --mirror --chips --wiring --pins --strobe --active-low
    --bank --timed --power --settle --freq --frequency --rate --sample-rate --lo-offset --clock-source --gain --antenna
    --duration --force --seed --json
  gr-semcom beam reproduce: --out -o --models --segmenter --measured --retrain --steps --selection-steps --force
    --scheduler --workers --seed --json
  gr-semcom beam run: --sequence --camera --positions --height --origin --model --top --coverage -o --out --pmt
    --segmenter --classes --fps --repeat --duration --speed --elements --spacing --array-at --boresight --codebook
    --oversampling --force --json
  gr-semcom beam select: --out -o --task --task=beam --task=blockage --max-features --features --past-beam --steps
    --segmenter --scheduler --workers --seed --force --json
  gr-semcom beam train: --out -o --inputs --classes --method --method=ours --method=paper --features --selection
    --full-size --segmenter --site --folds --probes --plot --steps --seed --force --json
  gr-semcom dataset: ''
  gr-semcom dataset generate: --config --episodes --frames --slots-per-frame --seed --workers --scheduler --print-config
    --force --json
  gr-semcom dataset import: --beams --classes --blockage-drop --force --json
  gr-semcom dataset info: --check --json
  gr-semcom dataset show: -o --out --sequence --frame
  gr-semcom demo: --out --seed --json
  gr-semcom doctor: --json
  gr-semcom install-blocks: --remove
  gr-semcom link: ''
  gr-semcom link calibrate: --out -o --distance --exponent --shadowing --freq --frequency --rate --sample-rate --format
    --datatype --symbol-rate --centre --center --channel --invert --swap-iq --force --json
  gr-semcom link compare: --model --energy --readings --interval --keep-idle --budget --snr-ceiling --cfo --ppm
    --dc --doppler --rician-k --profile --continuous-fading --shadowing-time --out -o --force --seed --json
  gr-semcom link constellation: --model --out -o --json
  gr-semcom link evaluate: --model --scenario --budget --decoder --decoder=neural --decoder=map --snr-ceiling --doppler
    --rician-k --profile --continuous-fading --shadowing-time --interval --budget-error --prior --no-prior --estimator
    --estimator=most-likely --estimator=mean --per-distance --seed --json
  gr-semcom link finetune: --model --out -o --symbol-rate --frequency --channel --steps --invert --swap-iq --device
    --device=auto --device=cpu --device=cuda --seed --force --json
  gr-semcom link receive: --model --decoder --decoder=neural --decoder=map --budget --track --interval -o --out
    --record --truth --column --origin --unit --unit=m --unit=ft --per-burst --total --emulate-distance --full-snr
    --freq --frequency --rate --sample-rate --lo-offset --clock-source --gain --antenna --format --datatype --symbol-rate
    --centre --center --channel --invert --swap-iq --duration --max-failure-rate --max-bler --max-lost --max-distortion
    --max-nmse --min-psnr --min-accuracy --junit --force --seed --json
  gr-semcom link reproduce: --out -o --retrain --models --steps --force --per-distance --device --device=auto --device=cpu
    --device=cuda --scheduler --workers --seed --json
  gr-semcom link simulate: --column --origin --unit --unit=m --unit=ft --per-burst --total --senders --add --model
    --decoder --decoder=neural --decoder=map --budget --snr --distance --rate --sample-rate --snr-ceiling --cfo
    --ppm --doppler --rician-k --profile --continuous-fading --shadowing-time --track --interval -o --out --record
    --force --seed --json
  gr-semcom link sweep: --model --snr --bursts --per-burst --items --fit --rival --rival=auto --rival=klt --rival=none
    --rival-rate --measure --measure=distortion --measure=accuracy --measure=psnr_db --measure=nmse --decoder --decoder=neural
    --decoder=map --to --from --full-snr --freq --frequency --rate --sample-rate --lo-offset --clock-source --tx-gain
    --rx-gain --tx-antenna --rx-antenna --snr-ceiling --cfo --ppm --doppler --rician-k --profile --continuous-fading
    --shadowing-time --shadowing --interval --duration --out --export --force --seed --json
  gr-semcom link train: --out -o --scheme --scheme=baseline --scheme=spl --scheme=weighted --scheme=robust --scheme=min-bler
    --scheme=min-rmse --scheme=qam --scheme=stream --scheme=stream-qpsk --scheme=position --scheme=position-qam
    --messages --symbols --min --min-distance --max --max-distance --unit --area --scenario --tx-power-mw --budget
    --reference-snr --snr --tx-power-dbm --frequency --symbol-rate --noise-figure --exponent --shadowing --snr-ceiling
    --rician-k --profile --design-ceiling --near-weight --steps --device --device=auto --device=cpu --device=cuda
    --seed --force --json
  gr-semcom link transmit: --to --column --origin --unit --unit=m --unit=ft --per-burst --total --model --interval
    --sender --continuous --level --freq --frequency --rate --sample-rate --lo-offset --clock-source --gain --antenna
    --emulate-distance --full-snr --budget --format --datatype --duration --force --seed --json
  gr-semcom models: --json
  gr-semcom segment: ''
  gr-semcom segment evaluate: --model --classes --labels --label-classes --ignore --all --json
  gr-semcom segment run: --out -o --model --classes --masks --size --preview --held-out --force --json
  gr-semcom segment train: --out -o --labels --classes --ignore --teacher --vehicles --frames --confidence --network
    --network=narrow --network=resnet18 --network=resnet34 --network=resnet50 --network=resnet101 --pretrained --from
    --size --steps --minutes --batch --threads --device --device=auto --device=cpu --device=cuda --seed --force
    --json
python:
  gnuradio.semcom:array_channel: dataset= sequence= user= elements= receive= sample_rate_hz= level_dbfs= noise_dbfs=
    seed=
  gnuradio.semcom:beam_controller: beams= address= user= model= probe= probes_per_slot= hysteresis_db= slot_s= timeout_s=
    warning_probability= warning_horizon_s= driver=
  gnuradio.semcom:beam_display: model= dataset= truth= sequence=
  gnuradio.semcom:beam_predictor: model= top= coverage= live= max_age_s= remote_cameras= array= codebook= heights_m=
    one_clock=
  gnuradio.semcom:beamformer: elements= receive= codebook= oversampling= spacing= calibration= phase_bits= beam=
  gnuradio.semcom:decoder: model= decoder= snr_db= budget= posterior=
  gnuradio.semcom:distance_channel: budget= distance_m= follow_tags= seed= symbol_level= sample_rate_hz= snr_ceiling_db=
    doppler_hz= rician_k_db= cfo_hz= clock_ppm= dc_offset= level_dbfs= noise_dbfs= profile= continuous_fading= shadowing_time_s=
    interval_s= noise=
  gnuradio.semcom:encoder: model= per_burst= input_type=
  gnuradio.semcom:fleet: model= sample_rate_hz= interval_s= live=
  gnuradio.semcom:framer: payload_symbols= level_dbfs= run=
  gnuradio.semcom:gap_source: source= column= unit= readings= model= repeat= seed=
  gnuradio.semcom:gpio_steering: pins= strobe= active_low= bank= beams= timed= lead_s= clock= mboard= radio=
  gnuradio.semcom:link_display: model= window=
  gnuradio.semcom:link_monitor: estimator= report= model= window=
  gnuradio.semcom:power_meter: sample_rate_hz= samples= settle_s=
  gnuradio.semcom:radio_sink: device= frequency_hz= sample_rate_hz= gain_db= antenna= lo_offset_hz= clock_source=
    continuous=
  gnuradio.semcom:radio_source: device= frequency_hz= sample_rate_hz= gain_db= antenna= lo_offset_hz= clock_source=
  gnuradio.semcom:readout: status text
  gnuradio.semcom:receiver: model= sample_rate_hz= decoder= budget= posterior=
  gnuradio.semcom:scene_sounder: dataset= sequence= user=
  gnuradio.semcom:scene_source: dataset= sequence= cameras= positions= origin_deg= rate_hz= speed= repeat= heights_m=
  gnuradio.semcom:segmenter: model= classes= class_map= size=
  gnuradio.semcom:sigmf_sink: path sample_rate_hz= frequency_hz= datatype= description= overwrite=
  gnuradio.semcom:sigmf_source: path sample_rate_hz= frequency_hz= channel= datatype= file_rate_hz= repeat= invert=
  gnuradio.semcom:synchroniser: sample_rate_hz=
  gnuradio.semcom:tracker: model= interval_s=
  gnuradio.semcom:transmitter: model= per_burst= input_type= sample_rate_hz= interval_s= continuous= level_dbfs=
    emulate_distance= full_snr_db= budget= run=
  semcom.beam.array:LinearArray: elements= carrier_hz= spacing= position_m= boresight_deg=
  semcom.beam.array:LinearArray.boresight_deg: null
  semcom.beam.array:LinearArray.carrier_hz: null
  semcom.beam.array:LinearArray.elements: null
  semcom.beam.array:LinearArray.position_m: null
  semcom.beam.array:LinearArray.response: self sine offset_hz=
  semcom.beam.array:LinearArray.sine: self azimuth_rad zenith_rad=
  semcom.beam.array:LinearArray.sine_towards: self position_m
  semcom.beam.array:LinearArray.spacing: null
  semcom.beam.array:LinearArray.wavelength_m: null
  semcom.beam.codebook:Codebook: weights
  semcom.beam.codebook:Codebook.beam_towards: self array position_m
  semcom.beam.codebook:Codebook.beams: null
  semcom.beam.codebook:Codebook.check_fits: self array
  semcom.beam.codebook:Codebook.elements: null
  semcom.beam.codebook:Codebook.gains: self array sine
  semcom.beam.codebook:dft: elements oversampling=
  semcom.beam.codebook:read_codebook: path array
  semcom.beam.codebook:steered: array angles_deg
  semcom.beam.control.controller:Controller: beams settings= savings= patterns=
  semcom.beam.control.controller:Controller.step: self time_s prediction powers
  semcom.beam.evaluate:evaluate: dataset model= sequences= segmenter= gps_error_m= seed= warn= probes= curve=
  semcom.beam.evaluate:predict: dataset model= sequences= segmenter= gps_error_m= warn= swept=
  semcom.beam.instant:Instant: time_s users position_m= masks= mask_time_s= box= past_beam= detections= powers=
  semcom.beam.instant:Instant.box: null
  semcom.beam.instant:Instant.detections: null
  semcom.beam.instant:Instant.mask_time_s: null
  semcom.beam.instant:Instant.masks: null
  semcom.beam.instant:Instant.past_beam: null
  semcom.beam.instant:Instant.position_m: null
  semcom.beam.instant:Instant.powers: null
  semcom.beam.model:BeamModel: name config codebook= calibrations= folder= card= _graphs=
  semcom.beam.model:BeamModel.calibrations: null
  semcom.beam.model:BeamModel.codebook: null
  semcom.beam.model:BeamModel.folder: null
  semcom.beam.model:BeamModel.geometric: array codebook gps_error_m=
  semcom.beam.model:BeamModel.graph: self name=
  semcom.beam.model:BeamModel.load: model=
  semcom.beam.model:BeamModel.patterns: self
  semcom.beam.model:BeamModel.write_card: self folder
  semcom.beam.predictor:Predictor: model= max_age_s=
  semcom.beam.predictor:Predictor.reset: self
  semcom.beam.predictor:Predictor.step: self instant
  semcom.beam.predictor:Predictor.warm_up: self
  semcom.beam.rates:Downlink: bandwidth_hz= subcarriers= snr_db= reference_m= outage_snr_db=
  semcom.beam.rates:Downlink.bandwidth_hz: null
  semcom.beam.rates:Downlink.offsets_hz: null
  semcom.beam.rates:Downlink.outage_snr_db: null
  semcom.beam.rates:Downlink.power_over_noise: self array
  semcom.beam.rates:Downlink.reference_m: null
  semcom.beam.rates:Downlink.snr_db: null
  semcom.beam.rates:Downlink.subcarriers: null
  semcom.beam.rates:beam_rates: paths array codebook link
  semcom.beam.rates:channel: paths array offsets_hz
  semcom.datasets:Dataset: folder partial=
  semcom.datasets:Dataset.column: self name sequences=
  semcom.datasets:Dataset.contents: null
  semcom.datasets:Dataset.episode: self sequence
  semcom.datasets:Dataset.input_order: self sequences=
  semcom.datasets:Dataset.observed: self sequence
  semcom.datasets:Dataset.samples: self sequences=
  semcom.datasets:Dataset.truth: self sequence
  semcom.datasets:DatasetWriter: folder description overwrite=
  semcom.datasets:DatasetWriter.missing: self
  semcom.datasets:DatasetWriter.put: self index episode
  semcom.datasets:Description: sequences simulated beams= held_out= cameras= classes= absent_classes= users= array=
    codebook= link= slot_s= gps_error_m= origin_deg= street= command= seed= settings= zero_height_unknown=
  semcom.datasets:Description.absent_classes: null
  semcom.datasets:Description.array: null
  semcom.datasets:Description.beams: null
  semcom.datasets:Description.cameras: null
  semcom.datasets:Description.classes: null
  semcom.datasets:Description.codebook: null
  semcom.datasets:Description.command: null
  semcom.datasets:Description.gps_error_m: null
  semcom.datasets:Description.held_out: null
  semcom.datasets:Description.link: null
  semcom.datasets:Description.origin_deg: null
  semcom.datasets:Description.seed: null
  semcom.datasets:Description.slot_s: null
  semcom.datasets:Description.street: null
  semcom.datasets:Description.to_json: self
  semcom.datasets:Description.users: null
  semcom.datasets:Description.zero_height_unknown: null
  semcom.datasets:Episode: observed truth=
  semcom.datasets:Measurements: sequence time_s= user= position_m= box= beam= power= blocked= images= labels= classes=
    beams= origin_deg= blocked_ahead= validation= held_out= simulated=
  semcom.datasets:Measurements.beam: null
  semcom.datasets:Measurements.beams: null
  semcom.datasets:Measurements.blocked: null
  semcom.datasets:Measurements.blocked_ahead: null
  semcom.datasets:Measurements.box: null
  semcom.datasets:Measurements.classes: null
  semcom.datasets:Measurements.held_out: null
  semcom.datasets:Measurements.origin_deg: null
  semcom.datasets:Measurements.position_m: null
  semcom.datasets:Measurements.power: null
  semcom.datasets:Measurements.simulated: null
  semcom.datasets:Measurements.time_s: null
  semcom.datasets:Measurements.user: null
  semcom.datasets:Measurements.validation: null
  semcom.datasets:encode_image: pixels quality=
  semcom.datasets:encode_labels: labels
  semcom.datasets:folds: dataset k= validation= seed=
  semcom.datasets:import_dataset: source folder beams= classes= overwrite= command= warn= blockage_drop_db=
  semcom.datasets:pack: episode
  semcom.datasets:split: dataset validation= test= seed=
  semcom.datasets:summarise: dataset check=
  semcom.datasets:write_dataset: folder description episodes overwrite=
  semcom.datasets:write_measurements: folder table overwrite= command= warn= settings=
  semcom.link.budget:LinkBudget: reference_snr_db exponent= shadowing_db= snr_ceiling_db=
  semcom.link.budget:LinkBudget.describe: self
  semcom.link.budget:LinkBudget.distortion: null
  semcom.link.budget:LinkBudget.draw_snr_db: self distance_m rng
  semcom.link.budget:LinkBudget.exponent: null
  semcom.link.budget:LinkBudget.load: path
  semcom.link.budget:LinkBudget.log_distance: tx_power_dbm= frequency_hz= symbol_rate_hz= noise_figure_db= exponent=
    shadowing_db=
  semcom.link.budget:LinkBudget.mean_snr_db: self distance_m
  semcom.link.budget:LinkBudget.named: name
  semcom.link.budget:LinkBudget.noise_variance: self link_snr_db
  semcom.link.budget:LinkBudget.paper: tx_power_mw= symbols= bits=
  semcom.link.budget:LinkBudget.save: self path
  semcom.link.budget:LinkBudget.scenario: number
  semcom.link.budget:LinkBudget.shadowing_db: null
  semcom.link.budget:LinkBudget.snr_ceiling_db: null
  semcom.link.codecs.tensor.codec:TensorCodec: model
  semcom.link.codecs.tensor.codec:TensorCodec.count_outside: self items
  semcom.link.codecs.tensor.codec:TensorCodec.decode: self symbols snr_db
  semcom.link.codecs.tensor.codec:TensorCodec.decoder_inputs: self symbols snr_db
  semcom.link.codecs.tensor.codec:TensorCodec.decoding: self method budget posterior
  semcom.link.codecs.tensor.codec:TensorCodec.encode: self items
  semcom.link.codecs.tensor.codec:TensorCodec.item_key: null
  semcom.link.codecs.tensor.codec:TensorCodec.item_kind: null
  semcom.link.codecs.tensor.codec:TensorCodec.methods: null
  semcom.link.codecs.tensor.codec:TensorCodec.outside_warning: self count
  semcom.link.codecs.tensor.codec:TensorCodec.stand_in: self sent
  semcom.link.codecs.tensor.codec:TensorCodec.track_columns: null
  semcom.link.codecs.tensor.codec:TensorCodec.tracking: self interval_s
  semcom.link.codecs.tensor.codec:TensorCodec.truth_key: null
  semcom.link.decoder:Decoder: model method= budget= snr_prior=
  semcom.link.decoder:Decoder.decode: self symbols snr_db link_snr_db= posterior=
  semcom.link.decoder:Decoder.nearest_m: self symbols
  semcom.link.decoder:Decoder.takes_nearest: null
  semcom.link.decoder:Decoder.warning: self
  semcom.link.measurements:measure: recording symbol_rate_hz= frequency_hz= model=
  semcom.link.measurements:receive: recording symbol_rate_hz= frequency_hz= model=
  semcom.link.model:LinkConfig: budget messages= symbols= min_distance_m= max_distance_m= decoder= snr_prior= estimator=
    unit=
  semcom.link.model:LinkConfig.count_outside: self gaps_m
  semcom.link.model:LinkConfig.decoder: null
  semcom.link.model:LinkConfig.distances_m: null
  semcom.link.model:LinkConfig.estimator: null
  semcom.link.model:LinkConfig.is_gap: null
  semcom.link.model:LinkConfig.keyed: self values
  semcom.link.model:LinkConfig.label: null
  semcom.link.model:LinkConfig.link_distances_m: null
  semcom.link.model:LinkConfig.max_distance_m: null
  semcom.link.model:LinkConfig.messages: null
  semcom.link.model:LinkConfig.min_distance_m: null
  semcom.link.model:LinkConfig.outside_warning: self count
  semcom.link.model:LinkConfig.quantise: self gaps_m
  semcom.link.model:LinkConfig.snr_prior: null
  semcom.link.model:LinkConfig.step_m: null
  semcom.link.model:LinkConfig.symbols: null
  semcom.link.model:LinkConfig.unit: null
  semcom.link.model:LinkModel: name folder card config constellation
  semcom.link.model:LinkModel.fingerprint: null
  semcom.link.model:LinkModel.load: model=
  semcom.link.model:LinkModel.waveform: null
  semcom.link.tracker:Tracker: distances_m interval_s=
  semcom.link.tracker:Tracker.push: self posterior steps
  semcom.link.tracker:Tracker.reset: self
  semcom.modem:Burst: run number fingerprint payload position sample time_s snr_db power_dbfs noise_dbfs cfo_hz
  semcom.modem:Burst.cfo_hz: null
  semcom.modem:Burst.count: null
  semcom.modem:Burst.fingerprint: null
  semcom.modem:Burst.index: null
  semcom.modem:Burst.noise_dbfs: null
  semcom.modem:Burst.number: null
  semcom.modem:Burst.payload: null
  semcom.modem:Burst.position: null
  semcom.modem:Burst.power_dbfs: null
  semcom.modem:Burst.run: null
  semcom.modem:Burst.sample: null
  semcom.modem:Burst.snr_db: null
  semcom.modem:Burst.time_s: null
  semcom.modem:Framer: level_dbfs= run=
  semcom.modem:Framer.frame: self payload fingerprint= gain_db=
  semcom.modem:Framer.place: self payload_symbols
  semcom.modem:Synchroniser: sample_rate_hz=
  semcom.modem:Synchroniser.flush: self
  semcom.modem:Synchroniser.push: self samples
  semcom.modem:Synchroniser.set_clock: self time_s sample= ratio=
  semcom.modem:Synchroniser.time_s: null
  semcom.parallel:Pool: scheduler= workers= shared=
  semcom.parallel:Pool.map: self function jobs
  semcom.recording:Annotation: sample length run= burst= fingerprint= distances_m=
  semcom.recording:Annotation.bulk: null
  semcom.recording:Annotation.burst: null
  semcom.recording:Annotation.distances_m: null
  semcom.recording:Annotation.fingerprint: null
  semcom.recording:Annotation.length: null
  semcom.recording:Annotation.lies_within: self samples
  semcom.recording:Annotation.run: null
  semcom.recording:Annotation.sample: null
  semcom.recording:Annotation.truth: self key
  semcom.recording:Writer: path sample_rate_hz * symbol_rate_hz= frequency_hz= datatype= description= extra= overwrite=
  semcom.recording:Writer.annotate: self annotation
  semcom.recording:Writer.close: self
  semcom.recording:Writer.failed: null
  semcom.recording:Writer.new_segment: self frequency_hz= lost_samples= time_s=
  semcom.recording:Writer.samples_written: null
  semcom.recording:Writer.trim: self
  semcom.recording:Writer.update: self extra
  semcom.recording:Writer.write: self samples
  semcom.recording:open_recording: path * datatype= sample_rate_hz= frequency_hz= channel= invert=
  semcom.recording:replay: recording symbol_rate_hz frequency_hz= chunk=
  semcom.vision:Masks: classes planes
  semcom.vision:Masks.pack: self
  semcom.vision:Masks.select: labels classes chosen size=
  semcom.vision:Masks.unpack: data
  semcom.vision:Segmenter: model= classes=
  semcom.vision:Segmenter.fingerprint: null
  semcom.vision:Segmenter.labels: self images size=
  semcom.vision:Segmenter.logits: self image
  semcom.vision:Segmenter.masks: self images chosen size=
  semcom.vision:Segmenter.simulated: null
  semcom.vision:Segmenter.size: null
  semcom.vision:predicted_labels: dataset sequence segmenter size=
  semcom_street.generate:generate: folder settings= seed= * workers= scheduler= overwrite= command=
  semcom_street.settings:Settings: episodes= street= traffic= cameras= array= radio= users= near= far=
  semcom_street.settings:Settings.array_position: null
  semcom_street.settings:Settings.camera_mounts: null
  semcom_street.settings:Settings.field_of_view_deg: self camera
  semcom_street.settings:Settings.kerbs_y: null
  semcom_street.settings:Settings.slots: null
  semcom_street.settings_file:read_settings: path
  semcom_train.beam.training:cross_validate: dataset count= seed=
  semcom_train.beam.training:train: dataset out inputs= classes= segmenter= sequences= steps= seed= overwrite=
  semcom_train.link.custom:make_codec: encoder decoder folder data * labels= loss= measure= snr_db= rician_k_db=
    profile= budget= steps= batch_size= learning_rate= picture= seed= device= overwrite= description=
  semcom_train.link.custom:make_model: encoder decoder out config= * steps= learning_rate= design_ceiling_db= seed=
    device= overwrite= description=
