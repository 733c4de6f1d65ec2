package debug_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/swell-io/swell/internal/testing/logtest"
)

var workloads = flag.Int("workloads", 65_000, "Deployments in the benchmark's log")

const (
	namespaces           = 100
	policiesPerNamespace = 10
)

// workload is a Deployment as an API server stores it.
const workload = `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"namespace":"team-%[1]d","name":"app-%[2]d",
"labels":{"app":"app-%[2]d","group":"g%[3]d","tier":"web"}},"spec":{"replicas":3,"progressDeadlineSeconds":600,"revisionHistoryLimit":10,
"selector":{"matchLabels":{"app":"app-%[2]d"}},"strategy":{"type":"RollingUpdate","rollingUpdate":{"maxSurge":"25%%","maxUnavailable":"25%%"}},
"template":{"metadata":{"labels":{"app":"app-%[2]d"}},"spec":{"dnsPolicy":"ClusterFirst","restartPolicy":"Always","schedulerName":"default-scheduler",
"securityContext":{},"terminationGracePeriodSeconds":30,"containers":[{"name":"app","image":"registry.example.com/app:1.2.3","imagePullPolicy":"IfNotPresent",
"env":[{"name":"MODE","value":"production"}],"ports":[{"containerPort":8080,"protocol":"TCP"}],"resources":{"requests":{"cpu":"100m","memory":"128Mi"}},
"terminationMessagePath":"/dev/termination-log","terminationMessagePolicy":"File"}]}}}}`

const groupPolicy = `{"apiVersion":"policy.karmada.io/v1alpha1","kind":"PropagationPolicy","metadata":{"namespace":"team-%d","name":"g%[2]d"},
"spec":{"resourceSelectors":[{"apiVersion":"apps/v1","kind":"Deployment","labelSelector":{"matchLabels":{"group":"g%[2]d"}}}],
"placement":{"clusterAffinity":{"clusterNames":["east","west"]}}}}`

// fleet logs each workload's creation, claim, binding and outcome and, given members, its delivery to all of them.
func fleet(b *testing.B, members, workloads int) (e engine, events uint64) {
	b.Helper()
	h := loggedFleet(b, members, workloads)
	return publish(b, h), h.Position()
}

func loggedFleet(b *testing.B, members, workloads int) *logtest.Hub {
	b.Helper()
	h, policy := logtest.New(b), groupPolicy
	if members > 0 {
		h.Deliver()
		policy = strings.Replace(policy, `"clusterNames":["east","west"]`, "", 1)
	}
	for i := range members {
		h.Join("m"+strconv.Itoa(i), "{}")
	}
	for i := range namespaces * policiesPerNamespace {
		h.ApplyJSON(fmt.Appendf(nil, policy, i%namespaces, i/namespaces))
	}
	for i := range workloads {
		h.ApplyJSON(fmt.Appendf(nil, workload, i%namespaces, i, i/namespaces%policiesPerNamespace))
		h.Settle()
	}
	return h
}

// ownTime is the CPU time of this process, which holds NATS and the matchers.
func ownTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// spawn runs a command in a process of its own, whose start and garbage count, and returns its CPU time.
func spawn(b *testing.B, args []string) time.Duration {
	b.Helper()
	self, err := os.Executable()
	if err != nil {
		b.Fatal(err)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(b.Context(), self, args...)
	cmd.Args[0], cmd.Stderr = "swell", &stderr
	if err := cmd.Run(); err != nil {
		b.Fatalf("swell %v: %v\n%s", args, err, &stderr)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// timer returns a function that times a whole command, from the start of the process to its end. The CPU time,
// which means something on a busy machine too, includes that of NATS and the matchers.
func (e engine) timer(b *testing.B, events uint64) func(name string, perEvent bool, args ...string) {
	b.Helper()
	return func(name string, perEvent bool, args ...string) {
		b.Run(name, func(b *testing.B) {
			cpu := -ownTime()
			for b.Loop() {
				cpu += spawn(b, append(args, "--data-dir", e.dir))
			}
			cpu = (cpu + ownTime()) / time.Duration(b.N)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms/op")
			b.ReportMetric(cpu.Seconds()*1000, "cpu-ms/op")
			if perEvent {
				b.ReportMetric(float64(events)*float64(b.N)/b.Elapsed().Seconds(), "events/s")
				b.ReportMetric(float64(cpu.Microseconds())/float64(events), "cpu-µs/event")
			}
		})
	}
}

const seventh, namespace = "deploy/app-7", "--namespace=team-7"

func BenchmarkCommands(b *testing.B) {
	e, events := fleet(b, 0, *workloads)
	run := e.timer(b, events)
	run("replay", true, "replay")
	run("verify", true, "replay", "--verify")
	run("replay-partition", false, "replay", "--verify", namespace)
	run("why-at", false, "why", seventh, namespace, "--at", strconv.FormatUint(events, 10))

	for m := e.match(b); m.Total().Backlog > 0; {
		time.Sleep(100 * time.Millisecond)
	}
	run("why", false, "why", seventh, namespace)
	run("why-policy", false, "why", "pp/g0", namespace)
	run("history", false, "history", seventh, namespace)
	run("get-rare", false, "get", "templates", "-A", "-l", "tier=web,app=app-7")
}

// BenchmarkMembers has each workload in each of 100 members.
func BenchmarkMembers(b *testing.B) {
	const members = 100
	e, events := fleet(b, members, max(*workloads/members, 8))
	run := e.timer(b, events)
	run("replay", true, "replay")
	run("verify", true, "replay", "--verify")

	for m := e.match(b); m.Total().Backlog > 0; {
		time.Sleep(100 * time.Millisecond)
	}
	run("why", false, "why", seventh, namespace)
	run("history", false, "history", seventh, namespace)
	run("get-work", false, "get", "work", "-A", "--cluster", "m7")
	run("get-clusters", false, "get", "clusters")
}
