package render

import (
	"fmt"
	"slices"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

type container struct {
	pointer, name string
	init          bool
	hasImage      bool
	// usual is set if an overrider reaches it without AllContainersAnnotation.
	usual bool
}

// allContainers returns the containers and init containers of the object's pod template. A custom kind's are found
// if it has the template where a Deployment or a CronJob does.
func (d *draft) allContainers() (all []container) {
	podSpecs := []string{"/spec/template/spec", "/spec/jobTemplate/spec/template/spec"}
	// As in Karmada, a kind's name counts and its group does not.
	var usual string
	switch d.kind.Kind {
	case "Pod":
		podSpecs, usual = []string{"/spec"}, "/spec/containers"
	case "PodTemplate":
		podSpecs = []string{"/template/spec"}
	case "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job":
		usual = "/spec/template/spec/containers"
	}
	for _, podSpec := range podSpecs {
		for _, field := range []string{"initContainers", "containers"} {
			list := below(podSpec, field)
			for i, c := range d.get(list).Array() {
				all = append(all, container{
					pointer: fmt.Sprintf("%s/%d", list, i), name: c.Get("name").Str, init: field == "initContainers",
					hasImage: c.Get("image").Str != "", usual: list == usual,
				})
			}
		}
	}
	return all
}

// containers returns those that the current policy's overriders apply to, unless they give a path.
func (d *draft) containers() []container {
	return slices.DeleteFunc(d.allContainers(), func(c container) bool { return !c.usual && !d.reachesAll })
}

// Containers are those of one template that an image rule reaches only with AllContainersAnnotation.
type Containers struct{ unusual []container }

// ContainersOf reads a template's logged body, which may be empty.
func ContainersOf(kind object.Kind, template []byte) Containers {
	all := (&draft{kind: kind, doc: template}).allContainers()
	return Containers{slices.DeleteFunc(all, func(c container) bool { return c.usual || !c.hasImage })}
}

// Left says which containers a policy's image rules do not reach, and no other rule does either.
type Left struct {
	Containers, InitContainers []string
	// Uncertain is set if the log lacks the policy's overriders, so that it may have no image rule at all.
	Uncertain bool
}

// Left returns one entry for each of the spec's overrides, nil where it leaves nothing.
// There is one policy for each of them.
func (cs Containers) Left(spec *event.RenderSpec, policies []*Policy) []*Left {
	left, unreached := make([]*Left, len(policies)), slices.Clone(cs.unusual)
	for i, p := range policies {
		for _, n := range spec.GetOverrides()[i].GetRules() {
			if p.redacted && !p.AllContainers {
				left[i] = &Left{Uncertain: true}
			}
			for _, o := range p.rules[n].Overriders.ImageOverrider {
				switch {
				case o.Predicate != nil:
					named := func(c container) bool { return c.pointer+"/image" == o.Predicate.Path }
					unreached = slices.DeleteFunc(unreached, named)
				case p.AllContainers:
					unreached = nil
				default:
					left[i] = &Left{}
				}
			}
		}
	}
	if len(unreached) == 0 {
		clear(left)
	}
	for _, l := range left {
		for _, c := range unreached {
			if l != nil && c.init {
				l.InitContainers = append(l.InitContainers, c.name)
			} else if l != nil {
				l.Containers = append(l.Containers, c.name)
			}
		}
	}
	return left
}
