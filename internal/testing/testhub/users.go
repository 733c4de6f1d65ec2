package testhub

import (
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// AddUser returns the kubeconfig of a user who has a client certificate, and no rights yet.
func (h *Hub) AddUser(name string, groups ...string) ([]byte, error) {
	plane := &envtest.ControlPlane{APIServer: h.server}
	user, err := plane.AddUser(envtest.User{Name: name, Groups: groups}, &rest.Config{})
	if err != nil {
		return nil, err
	}
	return user.KubeConfig()
}
