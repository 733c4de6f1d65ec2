package conformance

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// An op is a change or an expectation. One of its verbs names an object as Kind/name.
type op struct {
	Create string `json:"create"`
	Patch  string `json:"patch"`
	Status string `json:"status"`
	Delete string `json:"delete"`
	Expect string `json:"expect"`
	Absent string `json:"absent"`
	Count  string `json:"count"`

	APIVersion string `json:"apiVersion"`
	Namespace  string `json:"namespace"`
	With       object `json:"with"`
	Is         int    `json:"is"`
}

func (o op) asserts() bool { return o.Expect+o.Absent+o.Count != "" }

func (o op) target(bones skeletons, namespace string) object {
	kind, name, _ := strings.Cut(cmp.Or(o.Create, o.Patch, o.Status, o.Delete, o.Expect, o.Absent, o.Count), "/")
	target := merged(bones.of(kind), object{"metadata": object{"name": name, "namespace": cmp.Or(o.Namespace, namespace)}})
	if o.APIVersion != "" {
		target["apiVersion"] = o.APIVersion
	}
	return target
}

// perform makes the changes among ops, in order.
func (c *client) perform(ctx context.Context, namespace string, ops ...op) (err error) {
	for _, o := range ops {
		switch target := o.target(c.skeletons, namespace); {
		case o.Create != "":
			// A kind is served shortly after its CRD is created, and a name is free shortly after a delete.
			eventually(ctx, 5*time.Second, func() bool {
				_, err = c.send(ctx, http.MethodPost, target, "", merged(target, o.With))
				return err == nil
			})
		case o.Patch != "":
			_, err = c.send(ctx, http.MethodPatch, target, "", o.With)
		case o.Status != "":
			_, err = c.send(ctx, http.MethodPatch, target, "/status", object{"status": o.With})
		case o.Delete != "":
			_, err = c.send(ctx, http.MethodDelete, target, "", nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// verify says how the hub differs from what o expects, and is empty where it does not.
func (c *client) verify(ctx context.Context, namespace string, o op) string {
	target := o.target(c.skeletons, namespace)
	switch {
	case o.Count != "":
		all, err := c.list(ctx, target, text(target, "metadata", "namespace"))
		if err != nil {
			return fmt.Sprintf("%s: %v", o.Count, err)
		}
		if len(all) != o.Is {
			return fmt.Sprintf("%s: want %d of them, got %d", o.Count, o.Is, len(all))
		}
	case o.Absent != "":
		if _, err := c.send(ctx, http.MethodGet, target, "", nil); err == nil {
			return o.Absent + ": want none, but it exists"
		} else if !apierrors.IsNotFound(err) {
			return fmt.Sprintf("%s: %v", o.Absent, err)
		}
	case o.Expect != "":
		got, err := c.send(ctx, http.MethodGet, target, "", nil)
		if err != nil {
			return fmt.Sprintf("%s: %v", o.Expect, err)
		}
		return difference(o.Expect, o.With, got, true)
	}
	return ""
}
