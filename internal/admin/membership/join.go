package membership

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubelabels "k8s.io/apimachinery/pkg/labels"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
)

// Join makes a cluster a member, or gives an existing member new credentials and traits. It writes nothing unless the
// cluster accepts the credentials.
func (r *Registry) Join(ctx context.Context, name string, access Access, traits Traits) (isNew bool, err error) {
	_, _, err = traits.parse()
	if err := cmp.Or(CheckName(name), err); err != nil {
		return false, err
	}
	id, err := identify(ctx, access)
	if err != nil {
		return false, err
	}
	if err := r.checkUnique(ctx, name, id); err != nil {
		return false, err
	}
	if err := retryOnRace(func() error { return r.storeSecret(ctx, name, access.Secret) }); err != nil {
		return false, fmt.Errorf("storing the credentials in Secret %s/%s: %w", Namespace, name, err)
	}
	isNew, err = r.register(ctx, name, traits, func(m *api.Member) {
		m.Spec.SyncMode, m.Spec.ID, m.Spec.SecretRef = api.Push, id, &api.SecretRef{Namespace: Namespace, Name: name}
		m.Spec.APIEndpoint, m.Spec.ProxyURL = access.Endpoint, access.Proxy
		m.Spec.InsecureSkipTLSVerification = access.Insecure
		delete(m.Annotations, api.AgentAnnotation)
	})
	if errors.Is(err, errPurging) {
		// A purge that waits for valid credentials goes on with these.
		return false, fmt.Errorf("%s has the new credentials, but %w", name, err)
	}
	return isNew, err
}

var errPurging = errors.New("is being purged and will then leave")

// register creates or updates a Cluster. Connect sets how it is reached.
func (r *Registry) register(
	ctx context.Context, name string, traits Traits, connect func(*api.Member),
) (isNew bool, err error) {
	labels, taints, err := traits.parse()
	if err != nil {
		return false, err
	}
	edited := func(m api.Member) *api.Member {
		m.Labels, m.Annotations = kubelabels.Merge(m.Labels, labels), kubelabels.Merge(m.Annotations, nil)
		m.Spec.Provider, m.Spec.Region = cmp.Or(traits.Provider, m.Spec.Provider), cmp.Or(traits.Region, m.Spec.Region)
		if len(traits.Zones) > 0 {
			m.Spec.Zone, m.Spec.Zones = "", traits.Zones
		}
		if len(taints) > 0 {
			m.Spec.Taints = taints
		}
		connect(&m)
		return &m
	}
	err = retryOnRace(func() error {
		m, err := r.get(ctx, name)
		isNew = m == nil
		switch {
		case err != nil:
			return err
		case isNew:
			return r.create(ctx, edited(api.Member{ObjectMeta: metav1.ObjectMeta{Name: name}}))
		case m.DeletionTimestamp != nil:
			return fmt.Errorf("%w: wait for that, or end it with `swell unjoin %s`, and join again", errPurging, name)
		}
		changes, err := difference(m, edited(*m))
		if err == nil {
			_, err = r.hub.Patch(ctx, clusters.At("", name), m.ResourceVersion, changes)
		}
		return err
	})
	return isNew, err
}

// identify returns the UID of the cluster's kube-system.
func identify(ctx context.Context, access Access) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	client, err := kube.New(access.Config(), kube.Limits{})
	if err != nil {
		return "", fmt.Errorf("--cluster-kubeconfig: %w", cmp.Or(errors.Unwrap(err), err))
	}
	raw, err := client.Get(ctx, namespaces.At("", metav1.NamespaceSystem))
	switch id := gjson.GetBytes(raw, "metadata.uid").Str; {
	case apierrors.IsUnauthorized(err):
		return "", fmt.Errorf("the cluster at %s refuses the credentials: check the user in --cluster-kubeconfig",
			access.Endpoint)
	case apierrors.IsForbidden(err):
		return "", fmt.Errorf("the credentials lack permissions in the cluster at %s (%w): see `swell join --help`",
			access.Endpoint, err)
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "", fmt.Errorf("the certificate of the cluster at %s is not trusted (%w): "+
			"check the server and certificate-authority-data in --cluster-kubeconfig", access.Endpoint, err)
	case err != nil:
		return "", fmt.Errorf("cannot reach the cluster at %s (%w): check that it runs, and --cluster-kubeconfig",
			access.Endpoint, err)
	case id == "":
		return "", fmt.Errorf("%s answers, but not as an API server does: check the server in --cluster-kubeconfig",
			access.Endpoint)
	default:
		return id, nil
	}
}

// checkUnique refuses the hub itself, a cluster that has joined under another name, and a name that another cluster
// has. If one cluster had two names, their couriers would remove each other's copies.
func (r *Registry) checkUnique(ctx context.Context, name, id string) error {
	switch hub, err := r.hub.ID(ctx); {
	case err != nil:
		return err
	case hub == "":
		return errors.New("cannot tell the cluster from the hub: " +
			"let the user in --kubeconfig get the namespace kube-system")
	case hub == id:
		return errors.New("--cluster-kubeconfig leads to the hub itself, which cannot be its own member: " +
			"check --cluster-context")
	}
	all, err := r.List(ctx)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(all, func(m *api.Member) bool { return m.Spec.ID == id && m.Name != name }); i >= 0 {
		return fmt.Errorf("that cluster has already joined as %s: use that name, or run `swell unjoin %[1]s` first",
			all[i].Name)
	}
	if slices.ContainsFunc(all, func(m *api.Member) bool { return m.Name == name && cmp.Or(m.Spec.ID, id) != id }) {
		return fmt.Errorf("another cluster has joined as %s: "+
			"choose another name, or run `swell unjoin %[1]s` first if this one replaces it", name)
	}
	return nil
}

// storeSecret replaces all the data of a member's Secret, so that no old credential stays in it.
func (r *Registry) storeSecret(ctx context.Context, name string, data map[string][]byte) error {
	ref := api.Secrets.At(Namespace, name)
	secret := corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Name: name},
		Data: data,
	}
	raw, err := r.hub.Get(ctx, ref)
	if errors.Is(err, kube.ErrAbsent) {
		if err := r.makeNamespace(ctx); err != nil {
			return err
		}
		body, err := json.Marshal(secret)
		if err == nil {
			_, err = r.hub.Create(ctx, ref, body)
		}
		return err
	}
	var existing corev1.Secret
	if err := cmp.Or(err, json.Unmarshal(raw, &existing)); err != nil {
		return err
	}
	changes, err := difference(corev1.Secret{Data: existing.Data}, corev1.Secret{Data: data})
	if err == nil {
		_, err = r.hub.Patch(ctx, ref, existing.ResourceVersion, changes)
	}
	return err
}

func (r *Registry) makeNamespace(ctx context.Context) error {
	ref := namespaces.At("", Namespace)
	_, err := r.hub.Get(ctx, ref)
	if errors.Is(err, kube.ErrAbsent) {
		_, err = r.hub.Create(ctx, ref,
			[]byte(`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"`+Namespace+`"}}`))
	}
	return err
}

func (r *Registry) create(ctx context.Context, m *api.Member) error {
	body, err := json.Marshal(struct {
		metav1.TypeMeta
		*api.Member
	}{metav1.TypeMeta{APIVersion: clusters.GVK().GroupVersion().String(), Kind: clusters.GetKind()}, m})
	if err == nil {
		_, err = r.hub.Create(ctx, clusters.At("", m.Name), body)
	}
	return err
}

// difference returns the merge patch that leads from one value to the other.
func difference[T any](from, to T) ([]byte, error) {
	before, err := json.Marshal(from)
	if err != nil {
		return nil, err
	}
	after, err := json.Marshal(to)
	if err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(before, after)
}
