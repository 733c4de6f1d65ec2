package bench

import (
	"bytes"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/client-go/rest"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/admin/membership"
	"github.com/swell-io/swell/internal/app/agentcli"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/testing/testhub"
)

var members = flag.Int("members", 1000, "the simulated members of BenchmarkAgents")

const everything = `{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: shop, name: all},
	spec: {resourceSelectors: [{apiVersion: "*", kind: "*"}], placement: {}}}`

// A pulledFleet is a hub whose members all have agents.
type pulledFleet struct {
	*trial
	address, dir string
	// writes counts those of copies in the simulated members, and edited those that have the image in wanted.
	copyWrites, edited atomic.Int64
	wanted             atomic.Pointer[[]byte]
	real               []*rig.Member
}

func startPulledFleet(b *testing.B) *pulledFleet {
	b.Helper()
	f := &pulledFleet{trial: &trial{fleet: &fleet{b: b, Hub: rig.StartHub(b)}}, address: rig.FreeAddress(b), dir: b.TempDir()}
	f.wanted.Store(new([]byte("none yet")))
	f.engine = rig.Start(b, "swell", "up", "--deliver", "--kubeconfig", f.Kubeconfig, "--data-dir", f.dir, "--agent-address", f.address, "--enable-pprof").AwaitReady()
	return f
}

func (f *pulledFleet) startAgent(m *rig.Member) *rig.Process {
	file := f.b.TempDir() + "/join"
	rig.Swell(f.b, "join", m.Name, "--pull", "--join-file", file, "--kubeconfig", f.Kubeconfig)
	f.real = append(f.real, m)
	return rig.StartAgent(f.b, file, m).AwaitReady()
}

// simulate runs the code of swell-agent in this process, once for each simulated member.
func (f *pulledFleet) simulate(count int) {
	slog.SetLogLoggerLevel(slog.LevelError)
	hub, err := kube.New(f.Config, kube.Limits{})
	rig.Must(f.b, err)
	registry, err := membership.Open(f.b.Context(), hub)
	rig.Must(f.b, err)
	f.each(count, func(i int) error {
		join, _, err := registry.JoinPulled(f.b.Context(), fmt.Sprintf("sim-%04d", i), membership.Traits{}, time.Hour)
		if err != nil {
			return err
		}
		member := newSimulated(i, func(object []byte) {
			f.copyWrites.Add(1)
			if bytes.Contains(object, *f.wanted.Load()) {
				f.edited.Add(1)
			}
		})
		agent, err := agentcli.New(settings.New(), join, &rest.Config{Host: "http://simulated", Transport: member})
		if err == nil {
			go func() { _ = agent.Run(f.b.Context()) }() // One that is refused shows as a member that is not ready.
		}
		return err
	})
}

// await is for what may take longer than rig.Patience.
func (f *pulledFleet) await(what string, count func() int64, want int) {
	f.b.Helper()
	for last, changed := count(), time.Now(); last < int64(want); time.Sleep(20 * time.Millisecond) {
		if now := count(); now != last {
			last, changed = now, time.Now()
		} else if time.Since(changed) > rig.Patience {
			f.b.Fatalf("%s: %d of %d", what, last, want)
		}
	}
}

func (f *pulledFleet) logLength() int64 {
	return gjson.Get(rig.Swell(f.b, "status", "-o", "json", "--data-dir", f.dir), "events.last").Int()
}

// settle waits for six seconds without an event, which is longer than a status may be put off.
func (f *pulledFleet) settle() {
	for last, now := int64(-1), f.logLength(); now != last; last, now = now, f.logLength() {
		time.Sleep(6 * time.Second)
	}
}

// edit returns the seconds from began until every member has a new image.
func (f *pulledFleet) edit(image string, began time.Time) float64 {
	f.wanted.Store(new([]byte(strconv.Quote(image))))
	f.edited.Store(0)
	f.Patch(rig.Deployments, "shop/d0", `spec: {template: {spec: {containers: [{name: app, image: `+image+`}]}}}`)
	f.await("edited copies", f.edited.Load, *members)
	for _, m := range f.real {
		m.Await(rig.Deployments, "shop/d0", "spec.template.spec.containers.0.image", image)
	}
	return time.Since(began).Seconds()
}

// BenchmarkAgents gives each of many simulated members, and of two real ones, a Namespace, 9 Deployments and 90 ConfigMaps.
func BenchmarkAgents(b *testing.B) {
	const deployments, configMaps, idle = 9, 90, 30 * time.Second
	f := startPulledFleet(b)
	f.startAgent(rig.StartRealMember(b, "east", 1))
	f.startAgent(rig.StartRealMember(b, "west", 1))
	began := time.Now()
	f.simulate(*members)
	f.await("ready members", func() int64 {
		time.Sleep(time.Second)
		return int64(f.engine.Metric("swell_courier_member_ready"))
	}, *members+len(f.real))
	f.report(time.Since(began).Seconds(), "join_s")
	f.settle()

	began = time.Now()
	f.Create(rig.Namespace("shop"), everything)
	for i := range deployments {
		f.Create(rig.Deployment("shop", fmt.Sprint("d", i)))
	}
	for i := range configMaps {
		f.Create(rig.ConfigMap("shop", fmt.Sprint("c", i)))
	}
	f.await("copies", f.copyWrites.Load, *members*(1+deployments+configMaps))
	f.report(time.Since(began).Seconds(), "deliver_s")
	f.settle()

	writes := f.writes()
	f.report(f.edit("first-edit", time.Now()), "edit_s")
	f.settle()
	f.report(f.writes()-writes, "edit_hub_writes")
	f.Await(rig.Deployments, "shop/d0", "status.readyReplicas", strconv.Itoa(2*(*members+len(f.real))))
	binding, err := f.Field(rig.Bindings, "shop/d0-deployment", "@this")
	rig.Must(b, err)
	f.report(float64(len(binding)>>10), "binding_kib")
	f.report(float64(strings.Count(rig.Swell(b, "why", "deploy/d0", "-n", "shop", "--data-dir", f.dir), "\n")), "why_lines")

	events := f.logLength()
	cpu, _ := f.usage()
	time.Sleep(idle)
	cpuAfter, peak := f.usage()
	f.report((cpuAfter-cpu)/idle.Seconds(), "idle_cores")
	f.report(float64(f.logLength()-events), "idle_events")
	f.report(peak, "peak_mib")

	copyWrites := f.copyWrites.Load()
	began = time.Now()
	f.engine = f.engine.Again()
	f.report(f.edit("second-edit", began), "restart_s")
	f.settle()
	f.report(float64(f.copyWrites.Load()-copyWrites-int64(*members)), "restart_other_writes")
	_, peak = f.usage()
	f.report(peak, "restart_peak_mib")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkAgentMemory gives a real agent 500 Deployments and 500 ConfigMaps in a real API server.
func BenchmarkAgentMemory(b *testing.B) {
	const each = 500
	f := startPulledFleet(b)
	member := rig.NewMember(b, "edge", testhub.Start(b))
	agent := f.startAgent(member)
	f.Create(rig.Namespace("shop"), everything)
	for i := range each {
		f.Create(rig.Deployment("shop", fmt.Sprint("d", i)), rig.ConfigMap("shop", fmt.Sprint("c", i)))
	}
	f.await("copies", func() int64 {
		time.Sleep(time.Second)
		return int64(agent.Metric("swell_agent_copies"))
	}, 2*each)
	f.settle()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", agent.PID()))
	rig.Must(b, err)
	for field, name := range map[string]string{"VmHWM": "peak_mib", "VmRSS": "resident_mib", "RssAnon": "heap_mib"} {
		kib, err := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]), 64)
		rig.Must(b, err)
		f.report(kib/1024, name)
	}
	b.ReportMetric(0, "ns/op")
}
