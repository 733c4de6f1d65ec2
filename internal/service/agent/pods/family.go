package pods

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A family is a copy and all that descends from it. It is for one goroutine.
type family struct {
	template object.Key
	copy     identity
	// selector, if set, matches all the copy's pods. It only saves work: others' pods may match it too.
	selector string
	*lineage
}

// selectsItsPods reports whether all the pods of an object of this kind match its spec.selector.
func selectsItsPods(kind object.Kind) bool {
	return kind == api.Job || kind.Group == "apps"
}

// selectorOf returns "" for what is no label selector.
func selectorOf(field gjson.Result) string {
	var wanted metav1.LabelSelector
	if json.Unmarshal([]byte(field.Raw), &wanted) != nil {
		return ""
	}
	selector, err := metav1.LabelSelectorAsSelector(&wanted)
	if err != nil {
		return ""
	}
	return selector.String()
}

// podQuery matches the family's pods, among others. Given a name, it matches only that pod.
func (f *family) podQuery(name string) (kube.Query, error) {
	if f.copy.key.Namespace == "" {
		return kube.Query{}, errors.New("logs are read only for an object in a namespace")
	}
	if f.copy.key.Kind == podCollection.GroupKind() && name == "" {
		name = f.copy.key.Name
	}
	return kube.Query{Collection: podCollection.At(f.copy.key.Namespace, ""), Labels: f.selector, Name: name}, nil
}

// listPods returns the family's pods that the options ask for, in the order of their names.
func (f *family) listPods(ctx context.Context, options *event.LogOptions) ([]pod, error) {
	q, err := f.podQuery(options.GetPod())
	if err != nil {
		return nil, err
	}
	var all, own []pod
	_, err = f.member.Client.List(ctx, q, func(raw []byte) error {
		all = append(all, readPod(raw, options.GetContainer()))
		return nil
	})
	if err != nil {
		return nil, explain("list pods", err)
	}
	for _, p := range all {
		if is, err := f.descends(ctx, p.identity, p.owners, f.copy); err != nil {
			return nil, err
		} else if is {
			own = append(own, p)
		}
	}
	slices.SortFunc(own, func(a, b pod) int { return a.key.Compare(b.key) })
	return own, nil
}

func (f *family) count(ctx context.Context, options *event.LogOptions) (*event.PodReply, error) {
	pods, err := f.listPods(ctx, options)
	reply := &event.PodReply{Pods: uint32(len(pods))}
	for _, p := range pods {
		if !p.finished {
			reply.UnfinishedPods++
		}
	}
	return reply, err
}

// A pod has what it takes to read the log of one of its containers.
type pod struct {
	identity
	owners   []identity
	finished bool

	container string
	// missing says why, if the pod has no such container.
	missing string
	// run numbers the container's last run from 1. Until it has begun, waitsFor says why.
	run      int64
	waitsFor string
	running  bool
	// ranBefore says that there is a log to read with --previous.
	ranBefore bool
}

// defaultContainer is the annotation by which a pod tells kubectl which container is meant.
const defaultContainer = `annotations.kubectl\.kubernetes\.io/default-container`

// readPod takes the pod's default container unless one is named.
func readPod(raw []byte, container string) pod {
	parts := gjson.GetManyBytes(raw, "metadata", "spec", "status")
	metadata, spec, status := parts[0], parts[1], parts[2]
	key, phase := kube.KeyOf(podCollection, raw), corev1.PodPhase(status.Get("phase").Str)
	p := pod{
		identity: identity{key, strings.Clone(metadata.Get("uid").Str)}, owners: ownersOf(metadata, key.Namespace),
		finished: phase == corev1.PodSucceeded || phase == corev1.PodFailed, container: container,
	}
	var names []string
	for _, list := range []string{"containers", "initContainers", "ephemeralContainers"} {
		for _, name := range spec.Get(list + ".#.name").Array() {
			names = append(names, strings.Clone(name.Str))
		}
	}
	if container == "" && len(names) > 0 {
		p.container = names[max(0, slices.Index(names, metadata.Get(defaultContainer).Str))]
	}
	if !slices.Contains(names, p.container) {
		p.missing = "it has no such container, but only " + strings.Join(names, ", ")
		return p
	}
	var c gjson.Result
	for _, list := range []string{"containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"} {
		if !c.Exists() {
			c = named(status.Get(list), p.container)
		}
	}
	p.running, p.ranBefore = c.Get("state.running").Exists(), c.Get("lastState.terminated").Exists()
	if p.running || p.ranBefore || c.Get("state.terminated").Exists() {
		p.run = c.Get("restartCount").Int() + 1
	} else {
		p.waitsFor = waitsFor(c, status, p.container)
	}
	return p
}

// waitsFor says why a container has not begun.
func waitsFor(c, status gjson.Result, name string) string {
	reason := c.Get("state.waiting.reason").Str
	if reason == "PodInitializing" {
		for _, init := range status.Get("initContainerStatuses").ForEach {
			if other := init.Get("name").Str; !init.Get("ready").Bool() && other != name {
				return "it waits for the init container " + other
			}
		}
	}
	for _, other := range []gjson.Result{condition(status, "PodScheduled").Get("reason"), status.Get("reason")} {
		if reason == "" {
			reason = other.Str
		}
	}
	if reason == "" {
		return "the pod is " + status.Get("phase").Str
	}
	return strings.Clone(reason)
}
