package render

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/sjson"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

const swellPrefix = "swell.io/"

// portable is an object with only the metadata that means the same in another cluster. Its labels and
// annotations are written even if empty. Under Karmada both maps always exist, since they carry the claim, and
// override policies rely on that when they add an entry.
type portable struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name        string            `json:"name"`
		Namespace   string            `json:"namespace,omitzero"`
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Content map[string]jsontext.Value `json:",embed"` //nolint:staticcheck // The linter does not know this option.
}

func readPortable(doc []byte) (p *portable, ok bool) {
	p = &portable{}
	err := json.Unmarshal(doc, p, lenient)
	delete(p.Content, "status")
	return p, err == nil && p.Kind != "" && p.Metadata.Name != ""
}

func (p *portable) encode() ([]byte, error) {
	doc, err := json.Marshal(p, json.Deterministic(true), jsontext.ReorderRawObjects(true), lenient)
	if err != nil {
		return nil, errors.New("the copy cannot be encoded")
	}
	return doc, nil
}

// prune begins a copy, without what belongs to the hub's own cluster.
func prune(template []byte) (*draft, error) {
	p, ok := readPortable(template)
	if !ok {
		return nil, errors.New("the template is not a Kubernetes object")
	}
	maps.DeleteFunc(p.Metadata.Labels, hubMark)
	maps.DeleteFunc(p.Metadata.Annotations, hubMark)
	doc, err := p.encode()
	if err != nil {
		return nil, err
	}
	d := &draft{kind: schema.FromAPIVersionAndKind(p.APIVersion, p.Kind).GroupKind(), identity: p.identity(), doc: doc}
	if pruner := pruners[d.kind]; pruner != nil {
		pruner(d)
	}
	return d, nil
}

// hubMark reports whether a label or annotation records something that happened at the hub.
// Those of Karmada's that users write, such as retain-replicas, are passed on.
func hubMark(key, _ string) bool {
	return key == corev1.LastAppliedConfigAnnotation || key == api.ClaimedByLabel ||
		strings.HasPrefix(key, swellPrefix) ||
		slices.ContainsFunc(api.Scopes[:], func(s *api.Scope) bool {
			return key == s.PolicyIDLabel || key == s.NameAnnotation || key == s.NamespaceAnnotation ||
				key == s.BindingIDLabel
		})
}

const boundByController = "pv.kubernetes.io/bound-by-controller"

var pruners = map[object.Kind]func(*draft){
	{Group: "apps", Kind: "Deployment"}: func(d *draft) {
		d.dropKeys(annotationsField, "deployment.kubernetes.io/revision", "deployment.kubernetes.io/revision-history")
	},
	{Group: "apps", Kind: "DaemonSet"}: func(d *draft) {
		d.dropKeys(annotationsField, "deprecated.daemonset.template.generation")
	},
	api.Job: pruneJob,
	// Admission sets priority and preemption from the cluster's own class, and no pod is created with ephemeral
	// containers.
	{Kind: "Pod"}: func(d *draft) { d.dropKeys("/spec", "priority", "preemptionPolicy", "ephemeralContainers") },
	{Kind: "Service"}: func(d *draft) {
		if d.get("/spec/clusterIP").Str != corev1.ClusterIPNone {
			d.dropKeys("/spec", "clusterIP", "clusterIPs")
		}
	},
	{Kind: "PersistentVolumeClaim"}: func(d *draft) {
		// A volume that the user named travels, since the claim could bind another without it.
		if d.get(below(annotationsField, boundByController)).Exists() {
			d.drop("/spec/volumeName")
		}
		d.dropKeys(annotationsField, boundByController, "pv.kubernetes.io/bind-completed",
			"volume.kubernetes.io/selected-node", "volume.kubernetes.io/storage-provisioner",
			"volume.beta.kubernetes.io/storage-provisioner")
	},
	{Kind: "PersistentVolume"}: func(d *draft) {
		d.dropKeys("/spec/claimRef", "uid", "resourceVersion")
		d.dropKeys(annotationsField, boundByController)
	},
	{Kind: "ServiceAccount"}: pruneTokens,
	object.Secret: func(d *draft) {
		if d.get("/type").Str == string(corev1.SecretTypeServiceAccountToken) {
			d.drop("/data")
			d.dropKeys(annotationsField, corev1.ServiceAccountUIDKey)
			d.dropKeys(labelsField, "kubernetes.io/legacy-token-last-used", "kubernetes.io/legacy-token-invalid-since")
		}
	},
	api.Namespace: func(d *draft) { d.drop("/spec") },
	{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}: func(d *draft) {
		if d.get("/aggregationRule").IsObject() {
			d.drop("/rules")
		}
	},
}

// pruneJob also drops the TTL, since a finished Job that the member deleted would look like one that never ran.
func pruneJob(d *draft) {
	d.drop("/spec/ttlSecondsAfterFinished")
	d.dropKeys(annotationsField, "batch.kubernetes.io/job-tracking")
	if d.get("/spec/manualSelector").Bool() {
		return
	}
	d.drop("/spec/selector")
	// A Job without labels of its own is given those of its pods.
	for _, labels := range []string{"/spec/template/metadata/labels", labelsField} {
		d.dropKeys(labels, "controller-uid", "job-name", batchv1.ControllerUidLabel, batchv1.JobNameLabel)
	}
}

// pruneTokens drops the Secrets that the hub's token controller made for a service account.
func pruneTokens(d *draft) {
	prefix := d.get("/metadata/name").Str + "-token-"
	secrets := d.get("/secrets").Array()
	var kept []string
	for _, secret := range secrets {
		if !strings.HasPrefix(secret.Get("name").Str, prefix) {
			kept = append(kept, secret.Raw)
		}
	}
	// The list is the member's to fill.
	if len(kept) == 0 {
		d.drop("/secrets")
	} else if len(kept) < len(secrets) {
		d.doc, _ = sjson.SetRawBytes(d.doc, "secrets", []byte("["+strings.Join(kept, ",")+"]")) // The path is valid.
	}
}

func (d *draft) drop(pointer string) {
	if d.get(pointer).Exists() {
		d.delete(pointer)
		d.pruned = append(d.pruned, pointer)
	}
}

func (d *draft) dropKeys(parent string, keys ...string) {
	for _, key := range keys {
		d.drop(below(parent, key))
	}
}
