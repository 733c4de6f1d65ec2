package webhook

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Service names the port of a Service on which a webhook listens.
type Service struct {
	Namespace, Name string
	Port            int32
}

func (s Service) at(host string) string { return net.JoinHostPort(host, strconv.Itoa(int(s.Port))) }

func (s Service) dnsAddress() string { return s.at(s.Name + "." + s.Namespace + ".svc") }

// Resolver returns the host:port to dial for a Service.
type Resolver func(context.Context, Service) (string, error)

// ServiceResolver looks Services up at the hub. One that the hub lacks is taken to be in the cluster
// where Swell runs, and is reached by its DNS name. A fault in cfg shows at the first look-up.
func ServiceResolver(cfg *rest.Config) Resolver {
	connect := sync.OnceValues(func() (*dynamic.DynamicClient, error) { return dynamic.NewForConfig(cfg) })
	return func(ctx context.Context, s Service) (string, error) {
		hub, err := connect()
		if err != nil {
			return "", err
		}
		services := hub.Resource(corev1.SchemeGroupVersion.WithResource("services"))
		found, err := services.Namespace(s.Namespace).Get(ctx, s.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return s.dnsAddress(), nil
		}
		if err != nil {
			return "", err
		}
		var service corev1.Service
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, &service); err != nil {
			return "", err
		}
		return s.within(service.Spec)
	}
}

func (s Service) within(spec corev1.ServiceSpec) (string, error) {
	switch {
	case spec.Type == corev1.ServiceTypeExternalName:
		return s.at(spec.ExternalName), nil
	case spec.ClusterIP == "" || spec.ClusterIP == corev1.ClusterIPNone:
		return "", errors.New("it has no cluster IP")
	case !slices.ContainsFunc(spec.Ports, func(p corev1.ServicePort) bool { return p.Port == s.Port }):
		return "", fmt.Errorf("it has no port %d", s.Port)
	}
	return s.at(spec.ClusterIP), nil
}
