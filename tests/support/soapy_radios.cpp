// A SoapySDR module with the ranges and buffer rules of four vendors' drivers. It touches no hardware.
//
// STAND_IN_SOAPY holds its settings, as "key=value,key=value":
//   air         a file or FIFO of complex float32, which a transmitter writes and a receiver reads in real time
//   air_rate    its sample rate, of which the radio's must be a multiple; by default the radio's
//   air_centre  its centre frequency; by default the radio's LO
//   loss, noise, cfo, dc   what a receiver does to it: a factor, a deviation, cycles per air sample, an offset
//   patience_s  how long the radio's clock waits for a busy test machine; 0 is real time
//   lose_at     a receiver loses the buffer that holds this sample of the air, as in an overflow
//   newest      a Pluto transmits from the larger buffers of its driver's newest source
//   unlocked    its reference never locks
//   log         a file that gets one JSON line for each call and event

#include <SoapySDR/Device.hpp>
#include <SoapySDR/Registry.hpp>
#include <SoapySDR/Time.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <complex>
#include <deque>
#include <fstream>
#include <mutex>
#include <random>
#include <thread>
#include <utility>

using namespace SoapySDR;
using Sample = std::complex<float>;
using Samples = std::vector<Sample>;
using Names = std::vector<std::string>;

namespace {

const int TAPS = 16;  // of the resampler between air and radio, in air samples

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }
void nap() { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }
bool sounds(Sample sample) { return sample != Sample(); }

std::string setting(const std::string &key) {
    const char *text = getenv("STAND_IN_SOAPY");
    return KwargsFromString(text ? text : "")[key];
}
double number(const std::string &key, double otherwise) { return setting(key).empty() ? otherwise : stod(setting(key)); }

void note(const std::string &key, const std::string &json) {
    std::ofstream(setting("log"), std::ios::app) << "[\"" + key + "\", " + json + "]\n";
}
void note(const std::string &key, double value) { note(key, std::to_string(value)); }

RangeList steps(std::vector<double> megahertz) {
    RangeList ranges;
    for (double each : megahertz) ranges.emplace_back(each * 1e6, each * 1e6);
    return ranges;
}

struct Profile {  // pairs are indexed by direction: transmit, then receive
    RangeList rates, bandwidths;
    Range frequencies, gains[2];
    Names antennas[2], stream_args;
    float full_scale;
};

const std::map<std::string, Profile> PROFILES = {
    {"hackrf",
     {steps({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20}),
      steps({1.75, 2.5, 3.5, 5, 5.5, 6, 7, 8, 9, 10, 12, 14, 15, 20, 24, 28}),
      {0, 7.25e9}, {{0, 61}, {0, 116}}, {{"TX/RX"}, {"TX/RX"}}, {"buffers"}, 127}},
    {"rtlsdr",
     {{{225001, 300000}, {900001, 3.2e6}}, {{0, 8e6}},
      {24e6, 1.764e9}, {{0, 0}, {0, 49.6}}, {{}, {"RX"}}, {"bufflen", "buffers", "asyncBuffs"}, 127}},
    {"plutosdr",
     {{{25e6 / 384, 61.44e6}}, steps({0.2, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}),
      {70e6, 6e9}, {{0, 89}, {0, 73}}, {{"A"}, {"A_BALANCED"}}, {}, 2047}},
    {"lime",
     {{{1e5, 61.44e6}}, {{5e6, 130e6}},
      {0, 3.8e9}, {{-12, 64}, {-12, 61}}, {{"NONE", "BAND1", "BAND2"}, {"NONE", "LNAH", "LNAL", "LNAW"}},
      {"bufferLength", "linkFormat", "skipCal"}, 2047}},
    {"bare",  // a driver that reports no range
     {{}, {}, {0, 0}, {{0, 0}, {0, 0}}, {{"A"}, {"A"}}, {}, 127}},
};

// One direction of a radio. Samples move in whole blocks only, and a closed stream forgets those that wait.
struct Path {
    double rate = 0, frequency = 0, gain = 0;
    std::string antenna;
    size_t block = 0, capacity = 0, factor = 1;
    float full_scale = 0;
    double patience_s = 0, due_s = 0, written_s = 0, turn = 0;
    long long position = 0;  // in the radio's samples
    long long next_tick = 0;  // the position of the sample that a receiver hands out next
    std::deque<long long> ticks;  // and of each block in its queue
    int air = -1, underflows = 0;
    std::vector<float> taps;
    Samples partial, history;
    std::deque<Samples> queue, in_flight;
    std::mutex mutex;
    std::thread thread;
    std::atomic<bool> active{false}, overflowed{false};

    void open(int flags) {
        double ratio = rate / number("air_rate", rate);
        factor = std::max(std::lround(ratio), 1L);
        if (std::abs(ratio - factor) > 1e-9) note("breach", "\"the rate is no multiple of the air's\"");
        turn = (frequency - number("air_centre", frequency)) / rate;
        taps.assign(TAPS * factor, 0);
        for (size_t n = 0; n < taps.size(); n++) {
            double x = M_PI * (double(n) / factor - TAPS / 2);
            taps[n] = (x ? sin(x) / x : 1) * (0.42 + 0.5 * cos(2 * x / TAPS) + 0.08 * cos(4 * x / TAPS));
        }
        patience_s = number("patience_s", 0), position = next_tick = underflows = 0;
        air = ::open(setting("air").c_str(), flags, 0644);
        written_s = due_s = now(), active = true;
    }

    Sample quantised(Sample sample) const {
        auto part = [&](float x) { return int(std::clamp(x, -1.f, 1.f) * full_scale + 4096.5f) - 4096; };
        return Sample(part(sample.real()), part(sample.imag())) / full_scale;
    }
    Sample turned(Sample sample, double cycles) const {
        return cycles && sounds(sample) ? sample * std::polar(1.f, float(2 * M_PI * (cycles - floor(cycles)))) : sample;
    }

    void radiate(const Samples &samples) {
        for (Sample sample : samples) history.push_back(turned(sample, turn * position++));
        Samples out;
        size_t at = 0, span = factor > 1 ? taps.size() : 1;
        bool silent = std::none_of(history.begin(), history.end(), sounds);
        for (; at + span <= history.size(); at += factor) {
            Sample sum = factor > 1 ? Sample() : history[at];
            for (size_t n = 0; factor > 1 && !silent && n < span; n++) sum += history[at + n] * taps[n];
            out.push_back(sum / float(factor));
        }
        history.erase(history.begin(), history.begin() + at);
        if (air >= 0 && write(air, out.data(), out.size() * sizeof(Sample)) < 0) note("breach", "\"no air\"");
    }

    void play() {
        for (double period_s = block / rate; due_s + period_s <= now(); due_s += period_s) {
            if (queue.empty() && now() - written_s < patience_s) {
                due_s = now() - period_s;
                return;
            }
            underflows += queue.empty();
            in_flight.push_back(queue.empty() ? Samples(block) : std::move(queue.front()));
            if (!queue.empty()) queue.pop_front();
            radiate(in_flight.front());
            in_flight.pop_front();
        }
    }

    // Where the air has nothing it is silent. It is waited for inside a burst, and while a FIFO has a writer.
    Samples hear(size_t count) {
        Samples samples(count);
        size_t bytes = 0, wanted = count * sizeof(Sample);
        for (double until_s = now() + patience_s; air >= 0 && bytes < wanted && active;) {
            ssize_t got = read(air, (char *)samples.data() + bytes, wanted - bytes);
            bytes += std::max<ssize_t>(got, 0);
            if (got > 0) continue;
            bool inside = sounds(bytes >= sizeof(Sample) ? samples[bytes / sizeof(Sample) - 1] : history.back());
            if (!(bytes % sizeof(Sample)) && (now() >= until_s || (got == 0 && !inside))) break;
            nap();
        }
        return samples;
    }

    void listen() {
        std::mt19937 random(0);
        std::normal_distribution<float> normal(0, number("noise", 1e-3) * sqrt(factor));
        Samples noise(1 << 16), filling;
        for (Sample &each : noise) each = Sample(normal(random), normal(random)) + float(number("dc", 0));
        double loss = number("loss", 1), cycles = number("cfo", 0) / factor - turn;
        size_t slice = std::max<size_t>(rate / factor / 500, 1);
        history.assign(TAPS, 0);
        while (active) {
            for (due_s += slice * factor / rate; now() < due_s;) nap();
            for (Sample each : hear(slice)) history.push_back(each);
            bool silent = std::none_of(history.begin(), history.end(), sounds);
            for (size_t at = TAPS; at < history.size(); at++)
                for (size_t phase = 0; phase < factor; phase++) {
                    Sample sum = factor > 1 ? Sample() : history[at];
                    for (int n = 0; factor > 1 && !silent && n < TAPS; n++)
                        sum += history[at - n] * taps[n * factor + phase];
                    sum = turned(sum * float(loss), cycles * position++);
                    filling.push_back(quantised(sum + noise[random() % noise.size()]));
                    if (filling.size() == block) deliver(filling);
                }
            history.erase(history.begin(), history.end() - TAPS);
        }
    }

    void deliver(Samples &filled) {
        std::unique_lock<std::mutex> lock(mutex);
        long long first = position - block, lost = number("lose_at", -1) * factor;
        bool losing = first <= lost && lost < position;
        size_t room = losing ? 1 : capacity;  // a HackRF's flag marks the gap only if nothing waits before it
        for (double until_s = now() + patience_s; queue.size() >= room && now() < until_s && active;)
            lock.unlock(), nap(), lock.lock(), due_s = now();
        if (queue.size() >= capacity && active)
            queue.pop_front(), ticks.pop_front(), overflowed = true, note("overflow", 1);
        if (losing) overflowed = true, note("overflow", 1);
        else queue.push_back(std::move(filled)), ticks.push_back(first);
        filled.clear();
    }
};

class Radio : public Device {
    std::string driver, clock = "internal";
    const Profile &profile;
    Path paths[2];
    std::map<std::string, double> stages;  // of a HackRF's receiver

    bool is(const char *name) const { return driver == name; }
    void store(const char *key, double &place, double value) { note(key, place = value); }

public:
    Radio(const std::string &name, const Profile &profile) : driver(name), profile(profile) {}

    std::string getDriverKey() const override { return driver; }
    size_t getNumChannels(const int way) const override { return !profile.antennas[way].empty(); }
    Names listAntennas(const int way, const size_t) const override { return profile.antennas[way]; }
    void setAntenna(const int way, const size_t, const std::string &name) override {
        note("antenna", '"' + (paths[way].antenna = name) + '"');
    }
    std::string getAntenna(const int way, const size_t) const override {
        return paths[way].antenna.empty() ? profile.antennas[way].back() : paths[way].antenna;
    }

    bool hasGainMode(const int way, const size_t) const override {
        return way == SOAPY_SDR_RX && (is("rtlsdr") || is("plutosdr"));
    }
    void setGainMode(const int, const size_t, const bool on) override { note("agc", on ? "true" : "false"); }
    Range getGainRange(const int way, const size_t) const override { return profile.gains[way]; }
    void setGain(const int way, const size_t, const double db) override { store("gain", paths[way].gain, trunc(db)); }
    double getGain(const int way, const size_t) const override { return paths[way].gain; }
    Names listGains(const int way, const size_t) const override {
        return way == SOAPY_SDR_RX && is("hackrf") ? Names{"LNA", "AMP", "VGA"} : Names{};
    }
    Range getGainRange(const int, const size_t, const std::string &name) const override {
        return name == "LNA" ? Range(0, 40, 8) : name == "AMP" ? Range(0, 14, 14) : Range(0, 62, 2);
    }
    void setGain(const int way, const size_t, const std::string &name, const double db) override {
        Range range = getGainRange(way, 0, name);
        if (db > range.maximum() || fmod(db, range.step())) note("breach", "\"a stage has no such gain\"");
        stages[name] = db;
        store("gain", paths[way].gain, stages["LNA"] + stages["AMP"] + stages["VGA"]);
    }

    bool hasHardwareTime(const std::string &) const override { return is("rtlsdr") || is("lime"); }

    // Only LimeSuite lists OFFSET, and it then ignores it. A HackRF or RTL-SDR reports any frequency as reached.
    ArgInfoList getFrequencyArgsInfo(const int, const size_t) const override {
        ArgInfoList infos(is("lime"));
        for (ArgInfo &info : infos) info.key = "OFFSET";
        return infos;
    }
    RangeList getFrequencyRange(const int, const size_t) const override {
        return is("bare") ? RangeList{} : RangeList{profile.frequencies};
    }
    void setFrequency(const int way, const size_t, const double hz, const Kwargs &) override {
        if (!is("bare") && (hz < profile.frequencies.minimum() || hz > profile.frequencies.maximum()))
            note("breach", "\"it was tuned out of its range\"");
        store("frequency", paths[way].frequency, trunc(hz));
    }
    double getFrequency(const int way, const size_t) const override { return paths[way].frequency; }

    RangeList getSampleRateRange(const int, const size_t) const override { return profile.rates; }
    void setSampleRate(const int way, const size_t, const double hz) override { store("rate", paths[way].rate, hz); }
    double getSampleRate(const int way, const size_t) const override { return paths[way].rate; }
    RangeList getBandwidthRange(const int, const size_t) const override { return profile.bandwidths; }
    void setBandwidth(const int, const size_t, const double hz) override { note("bandwidth", hz); }

    // The driver `other` stands for those that this project does not know. It alone has a choice of reference.
    Names listClockSources() const override { return is("other") ? Names{"internal", "external"} : Names{}; }
    void setClockSource(const std::string &source) override { note("clock", '"' + (clock = source) + '"'); }
    std::string getClockSource() const override { return is("other") ? clock : ""; }
    Names listSensors() const override { return is("other") ? Names{"ref_locked"} : Names{}; }
    ArgInfo getSensorInfo(const std::string &key) const override {
        ArgInfo info;
        info.key = key, info.type = ArgInfo::BOOL;
        return info;
    }
    std::string readSensor(const std::string &) const override { return number("unlocked", 0) ? "false" : "true"; }

    ArgInfoList getStreamArgsInfo(const int, const size_t) const override {
        ArgInfoList infos;
        for (const std::string &key : profile.stream_args) infos.emplace_back().key = key;
        return infos;
    }

    Stream *setupStream(const int way, const std::string &, const std::vector<size_t> &, const Kwargs &args) override {
        auto argument = [&](const char *key, size_t usual) { return args.count(key) ? stoul(args.at(key)) : usual; };
        Path &path = paths[way];
        if (!path.rate || !path.frequency) note("breach", "\"it streams before it is tuned\"");
        size_t in_flight = 0;
        if (is("plutosdr") && way == SOAPY_SDR_TX && !number("newest", 0))
            path.block = 4096, path.capacity = 4;
        else if (is("plutosdr"))  // a sixtieth of a second, rounded up to a power of two, in four kernel buffers
            path.block = exp2(ceil(log2(path.rate / 60))), path.capacity = 4;
        else if (is("lime"))
            path.block = 1020, path.capacity = std::max(argument("bufferLength", 4 << 20) / 1020, 4UL), in_flight = 16;
        else  // libhackrf keeps four transfers under way
            path.block = argument("bufflen", 262144) / 2, path.capacity = argument("buffers", 15), in_flight = 4;
        path.full_scale = profile.full_scale;
        path.in_flight.assign(way == SOAPY_SDR_TX ? in_flight : 0, Samples(path.block));
        note("held_s", (path.capacity + path.in_flight.size()) * path.block / path.rate);
        return (Stream *)&path;
    }
    size_t getStreamMTU(Stream *stream) const override { return ((Path *)stream)->block; }

    int activateStream(Stream *stream, const int, const long long, const size_t) override {
        Path &path = *(Path *)stream;
        bool transmits = &path == &paths[SOAPY_SDR_TX];
        if (is("hackrf") && paths[transmits].active) note("breach", "\"a HackRF is half duplex\"");
        path.open(transmits ? O_WRONLY | O_CREAT | O_TRUNC : O_RDONLY | O_CREAT | O_NONBLOCK);
        if (!transmits) path.thread = std::thread(&Path::listen, &path);
        return 0;
    }
    int deactivateStream(Stream *, const int, const long long) override { return 0; }

    void closeStream(Stream *stream) override {
        Path &path = *(Path *)stream;
        path.active = false;
        if (path.thread.joinable()) {
            path.thread.join();
        } else {
            path.in_flight.push_back(path.partial);
            double discarded = 0;
            for (auto *blocks : {&path.queue, &path.in_flight})
                for (Samples &each : *blocks) discarded += std::count_if(each.begin(), each.end(), sounds);
            note("discarded", discarded), note("underflows", path.underflows), note("samples", path.position);
        }
        path.queue.clear(), path.ticks.clear(), path.partial.clear(), path.history.clear();
        close(path.air);
    }

    int writeStream(Stream *stream, const void *const *buffers, const size_t count, int &flags, const long long,
                    const long timeout_us) override {
        Path &path = *(Path *)stream;
        double until_s = now() + (is("plutosdr") ? 1e9 : timeout_us * 1e-6);
        for (path.play(); path.queue.size() >= path.capacity; nap(), path.play())
            if (now() > until_s) return SOAPY_SDR_TIMEOUT;
        size_t taken = std::min(count, path.block - path.partial.size());
        for (size_t n = 0; n < taken; n++) path.partial.push_back(path.quantised(((const Sample *)buffers[0])[n]));
        if (flags & SOAPY_SDR_END_BURST && taken == count && (is("plutosdr") || is("lime")))
            path.partial.resize(path.block);
        if (path.partial.size() == path.block) path.queue.push_back(std::move(path.partial)), path.partial.clear();
        path.written_s = now();
        return taken;
    }

    // An RTL-SDR reports an overflow just before the buffer that follows it. A Pluto or a LimeSDR never does.
    int readStream(Stream *stream, void *const *buffers, const size_t count, int &flags, long long &time_ns,
                   const long timeout_us) override {
        Path &path = *(Path *)stream;
        for (double until_s = now() + timeout_us * 1e-6; path.partial.empty();) {
            std::unique_lock<std::mutex> lock(path.mutex);
            if (path.overflowed.exchange(false) && !is("plutosdr") && !hasHardwareTime("")) return SOAPY_SDR_OVERFLOW;
            if (!path.queue.empty()) {
                bool jumps = std::exchange(path.next_tick, path.ticks[0]) != path.ticks[0];
                if (jumps && is("rtlsdr")) return SOAPY_SDR_OVERFLOW;
                path.partial.assign(path.queue[0].rbegin(), path.queue[0].rend());
                path.queue.pop_front(), path.ticks.pop_front();
            } else if (now() > until_s) return SOAPY_SDR_TIMEOUT;
            else lock.unlock(), nap();
        }
        size_t given = std::min(count, path.partial.size());  // `partial` is kept backwards
        std::copy_n(path.partial.rbegin(), given, (Sample *)buffers[0]);
        path.partial.resize(path.partial.size() - given);
        if (hasHardwareTime("")) flags |= SOAPY_SDR_HAS_TIME, time_ns = ticksToTimeNs(path.next_tick, path.rate);
        path.next_tick += given;
        return given;
    }
};

KwargsList find(const Kwargs &args) {
    if (!args.count("driver")) note("breach", "\"every driver was asked to search\"");
    return args.count("driver") && !args.count("absent") ? KwargsList{args} : KwargsList{};
}

Device *make(const Kwargs &args) {
    if (args.count("absent")) throw std::runtime_error("no device matches");
    std::string driver = args.at("driver");
    note("opened", '"' + driver + '"');
    return new Radio(driver, PROFILES.at(driver == "other" ? "hackrf" : driver));
}

Registry hackrf("hackrf", find, make, SOAPY_SDR_ABI_VERSION), rtlsdr("rtlsdr", find, make, SOAPY_SDR_ABI_VERSION),
    plutosdr("plutosdr", find, make, SOAPY_SDR_ABI_VERSION), lime("lime", find, make, SOAPY_SDR_ABI_VERSION),
    other("other", find, make, SOAPY_SDR_ABI_VERSION), bare("bare", find, make, SOAPY_SDR_ABI_VERSION);

}  // namespace
