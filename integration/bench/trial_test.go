package bench

import (
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/client-go/rest"

	"github.com/swell-io/swell/integration/rig"
)

// A trial runs one engine on a fleet. It knows nothing of the engine but a command.
type trial struct {
	*fleet
	command, dir string
	engine       *rig.Process
	began        time.Time
	writesBefore float64
}

func (f *fleet) swell() *trial {
	return &trial{fleet: f, dir: f.b.TempDir(), command: fmt.Sprintf(`%q up --kubeconfig "$KUBECONFIG" --data-dir "$DATA_DIR" --enable-pprof`, rig.Program(f.b, "swell"))}
}

func (t *trial) start() {
	t.writesBefore, t.began = t.writes(), time.Now()
	t.engine = rig.Shell(t.b, "the engine", t.command, "KUBECONFIG="+t.Kubeconfig, "DATA_DIR="+t.dir)
	t.bindings.engine = t.engine
}

func (t *trial) report(value float64, name ...any) { t.b.ReportMetric(value, fmt.Sprint(name...)) }

// usage returns a process's CPU seconds and peak memory.
func (t *trial) usage() (cpu, peakMiB float64) {
	t.b.Helper()
	process, err := procfs.NewProc(t.engine.PID())
	rig.Must(t.b, err)
	stat, err := process.Stat()
	rig.Must(t.b, err)
	status, err := process.NewStatus()
	rig.Must(t.b, err)
	return stat.CPUTime(), float64(status.VmHWM) / (1 << 20)
}

// quiet returns the moment from which the engine used under 5% of a core for 3 s.
func (t *trial) quiet() time.Time {
	t.b.Helper()
	const tick, window = 100 * time.Millisecond, 30
	var samples []float64
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(tick) {
		cpu, _ := t.usage()
		if samples = append(samples, cpu); len(samples) > window && cpu-samples[len(samples)-1-window] < (window*tick).Seconds()/20 {
			return time.Now().Add(-window * tick)
		}
	}
	t.b.Fatalf("the engine is still busy after %v", patience)
	return time.Time{}
}

// account waits until the engine is idle, and reports what it has cost since its start.
func (t *trial) account(phase string) {
	t.b.Helper()
	t.report(t.quiet().Sub(t.began).Seconds(), phase, "_settled_s")
	cpu, peak := t.usage()
	t.report(cpu, phase, "_cpu_s")
	t.report(peak, phase, "_peak_mib")
	t.report(t.writes()-t.writesBefore, phase, "_writes")
}

// restart kills the engine, scales 20 Deployments that are spread over the fleet, and starts it again.
func (t *trial) restart(phase string, replicas int) {
	t.b.Helper()
	t.engine.Kill()
	before := map[string]int64{}
	for n := range 20 {
		namespace, name := workload(n * (t.workloads() - 1) / 19)
		_, err := t.patch(rig.Deployments, namespace, name, fmt.Sprintf(`{"spec": {"replicas": %d}}`, replicas))
		rig.Must(t.b, err)
		key := namespace + "/" + name + "-deployment"
		before[key] = t.bindings.generation(key)
	}
	t.start()
	for key, generation := range before {
		t.bindings.await(func() bool { return t.bindings.generation(key) > generation })
	}
	t.report(time.Since(t.began).Seconds(), phase, "_served_s")
	t.account(phase)
	for key := range before {
		t.Await(rig.Bindings, key, "spec.replicas", strconv.Itoa(replicas))
	}
}

func (t *trial) reportLatency(name string, took []float64) {
	slices.Sort(took)
	t.report(took[len(took)/2], name, "_p50_ms")
	t.report(took[len(took)-1], name, "_max_ms")
}

var writeCounter = regexp.MustCompile(`(?m)^apiserver_request_total\{.*[{,]resource="([^"]*)".*subresource="([^"]*)".*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*\} (\S+)$`)

// writes counts the write requests that the API server has answered, failed ones too, but for its own housekeeping.
func (f *fleet) writes() (total float64) {
	f.b.Helper()
	for _, n := range f.writesByResource() {
		total += n
	}
	rig.Must(f.b, rig.Want("the API server counts writes", total > 0, true))
	return total
}

// writesByResource has them by names such as deployments and deployments/status.
func (f *fleet) writesByResource() map[string]float64 {
	f.b.Helper()
	counts := map[string]float64{}
	client, err := rest.HTTPClientFor(f.Config)
	rig.Must(f.b, err)
	request, err := http.NewRequestWithContext(f.b.Context(), http.MethodGet, f.Config.Host+"metrics", nil)
	rig.Must(f.b, err)
	response, err := client.Do(request)
	rig.Must(f.b, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	rig.Must(f.b, err)
	for _, match := range writeCounter.FindAllStringSubmatch(string(text), -1) {
		if !slices.Contains([]string{"leases", "flowschemas", "prioritylevelconfigurations", "servicecidrs", "ipaddresses"}, match[1]) {
			n, err := strconv.ParseFloat(match[3], 64)
			rig.Must(f.b, err)
			counts[path.Join(match[1], match[2])] += n
		}
	}
	return counts
}
