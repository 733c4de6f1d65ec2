package usage

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swell-io/swell/internal/engine/capacity"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/oracle"
)

// listed returns a tracker whose first lists have ended.
func listed() *Tracker {
	t := NewTracker()
	t.listed = map[string]bool{"nodes": true, "pods": true, "resourcequotas": true}
	return t
}

func put[T any](table table, namespace, name string, o T) {
	raw, err := json.Marshal(o)
	if err != nil {
		panic(err)
	}
	table.set(object.Key{Namespace: namespace, Name: name}, raw)
}

func (t *Tracker) fit(pod corev1.Pod) int {
	needs := &api.ComponentRequirements{
		ResourceRequest: pod.Spec.Containers[0].Resources.Requests,
		NodeClaim:       &api.NodeClaim{NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations},
	}
	demand := capacity.Demand{Namespace: pod.Namespace, Components: []api.Component{{Replicas: 1, ReplicaRequirements: needs}}}
	return int(capacity.NewRoom(t.Measure().Capacity).Fit(demand).Replicas)
}

type dice struct{ *rand.Rand }

func (d dice) pick(words ...string) string { return words[d.IntN(len(words))] }

// amounts leaves out a resource whose amount is "".
func (d dice) amounts(choices map[corev1.ResourceName][]string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for _, name := range []corev1.ResourceName{"cpu", "memory", "pods", "example.com/gpu", "requests.cpu"} {
		if len(choices[name]) == 0 {
			continue
		}
		if text := d.pick(choices[name]...); text != "" {
			list[name] = resource.MustParse(text)
		}
	}
	return list
}

func (d dice) node(name string) (n corev1.Node) {
	n.Name, n.Labels, n.Spec.Unschedulable = name, map[string]string{"disk": d.pick("ssd", "hdd")}, d.IntN(8) == 0
	if effect := d.pick("", "", "", "NoSchedule", "NoExecute", "PreferNoSchedule"); effect != "" {
		n.Spec.Taints = []corev1.Taint{{Key: "special", Effect: corev1.TaintEffect(effect)}}
	}
	n.Status.Conditions = []corev1.NodeCondition{{Type: "Ready", Status: corev1.ConditionStatus(d.pick("True", "True", "True", "Unknown"))}}
	n.Status.Allocatable = d.amounts(map[corev1.ResourceName][]string{
		"cpu": {"1", "3500m", "8"}, "memory": {"1Gi", "4G", "16Gi"}, "pods": {"3", "12"}, "example.com/gpu": {"", "2"},
	})
	return n
}

func (d dice) pod() (p corev1.Pod) {
	p.Namespace = d.pick("shop", "blog")
	p.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{
		Requests: d.amounts(map[corev1.ResourceName][]string{
			"cpu": {"", "300m", "2"}, "memory": {"", "500M", "1Gi"}, "example.com/gpu": {"", "", "", "1"},
		}),
	}}}
	if d.IntN(3) == 0 {
		p.Spec.NodeSelector = map[string]string{"disk": "ssd"}
	}
	if d.IntN(3) == 0 {
		p.Spec.Tolerations = []corev1.Toleration{{Key: "special", Operator: corev1.TolerationOpExists}}
	}
	return p
}

func TestWhatFitsIsWhatTheTwinSchedules(t *testing.T) {
	roomy := 0
	for seed := range uint64(1000) {
		d, tracker, twin := dice{rand.New(rand.NewPCG(seed, 0))}, listed(), &oracle.Cluster{}
		for i := range d.IntN(6) {
			twin.Nodes = append(twin.Nodes, d.node(fmt.Sprint("node-", i)))
			put(tracker.nodes, "", twin.Nodes[i].Name, twin.Nodes[i])
		}
		var quota corev1.ResourceQuota
		quota.Namespace = "shop"
		quota.Spec.Hard = d.amounts(map[corev1.ResourceName][]string{"pods": {"", "5"}, "requests.cpu": {"", "4"}, "memory": {"", "3Gi"}})
		twin.Quotas = append(twin.Quotas, quota)
		for range d.IntN(10) {
			twin.Schedule(d.pod())
		}
		// Each pod is first seen without a node, and some have ended since.
		all := twin.Pods
		twin.Pods = nil
		for i, pod := range all {
			pod.UID = types.UID(fmt.Sprint(i))
			unscheduled := pod
			unscheduled.Spec.NodeName = ""
			put(tracker.pods, pod.Namespace, fmt.Sprint(i), unscheduled)
			put(tracker.pods, pod.Namespace, fmt.Sprint(i), pod)
			switch d.IntN(5) {
			case 0:
				tracker.pods.set(object.Key{Namespace: pod.Namespace, Name: fmt.Sprint(i)}, nil)
			case 1:
				pod.Status.Phase = corev1.PodSucceeded
				put(tracker.pods, pod.Namespace, fmt.Sprint(i), pod)
			default:
				twin.Pods = append(twin.Pods, pod)
			}
		}
		quota.Status.Used = twin.Used(quota)
		put(tracker.quotas, "shop", "limits", quota)

		pod := d.pod()
		want := twin.Room(pod)
		if got := tracker.fit(pod); got != want {
			t.Fatalf("seed %d: %d pods fit, want %d", seed, got, want)
		}
		roomy += min(want, 1)
	}
	if roomy < 300 {
		t.Errorf("only %d of the members had any room", roomy)
	}
}

func readyNode(name, cpus string) (n corev1.Node) {
	n.Labels = map[string]string{"kubernetes.io/hostname": name}
	n.Status.Conditions = []corev1.NodeCondition{{Type: "Ready", Status: "True"}}
	n.Status.Allocatable = corev1.ResourceList{"cpu": resource.MustParse(cpus), "pods": resource.MustParse("110")}
	return n
}

func podOf(cpus string) corev1.Pod {
	return corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse(cpus)}},
	}}}}
}

func TestAPodWithoutANodeTakesRoomOnlyIfItFits(t *testing.T) {
	tracker := listed()
	put(tracker.nodes, "", "a", readyNode("a", "8"))
	put(tracker.pods, "shop", "small", podOf("3"))
	put(tracker.pods, "shop", "huge", podOf("64"))
	if got, waiting := tracker.fit(podOf("1")), tracker.Measure().Allocating["cpu"]; got != 5 || waiting != 67000 {
		t.Errorf("%d pods fit, and %d millicores are being allocated; want 5 and 67000", got, waiting)
	}
}

func TestAHugeMemberLeavesOutItsFullestNodes(t *testing.T) {
	tracker := listed()
	for i := range 6000 {
		name := fmt.Sprintf("ip-10-0-%06d.eu-central-1.compute.internal", i)
		put(tracker.nodes, "", name, readyNode(name, map[bool]string{true: "64", false: "1"}[i%1000 == 0]))
	}
	u := tracker.Measure()
	if size := proto.Size(u.Capacity); size > transport.MaxCapacity || u.Nodes != 6000 || tracker.fit(podOf("64")) != 6 {
		t.Errorf("%d bytes count %d nodes, and have room for %d large pods", size, u.Nodes, tracker.fit(podOf("64")))
	}
}

func TestAnObjectIsInUseUntilItsLastPodHasGone(t *testing.T) {
	tracker, pod := listed(), podOf("1")
	pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "key"}}}}
	put(tracker.pods, "shop", "a", pod)
	put(tracker.pods, "shop", "b", pod)
	put(tracker.pods, "blog", "c", pod)
	for _, want := range []string{"a", "b", ""} {
		if got, known := tracker.UserOf(object.Key{Kind: object.Secret, Namespace: "shop", Name: "key"}); got != want || !known {
			t.Fatalf("it is used by %q, want %q", got, want)
		}
		tracker.pods.set(object.Key{Namespace: "shop", Name: want}, nil)
	}
}
