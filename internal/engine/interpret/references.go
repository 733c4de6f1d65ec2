package interpret

import (
	"slices"

	"github.com/swell-io/swell/internal/model/api"
)

const claimKind = "PersistentVolumeClaim"

// podReferences is the part of a pod's spec that names other objects.
type podReferences struct {
	ServiceAccountName  string                `json:"serviceAccountName"`
	ImagePullSecrets    []named               `json:"imagePullSecrets"`
	Containers          []containerReferences `json:"containers"`
	InitContainers      []containerReferences `json:"initContainers"`
	EphemeralContainers []containerReferences `json:"ephemeralContainers"`
	Volumes             []volumeReferences    `json:"volumes"`
}

type containerReferences struct {
	Env []struct {
		From struct {
			ConfigMap named `json:"configMapKeyRef"`
			Secret    named `json:"secretKeyRef"`
		} `json:"valueFrom"`
	} `json:"env"`
	EnvFrom []struct {
		ConfigMap named `json:"configMapRef"`
		Secret    named `json:"secretRef"`
	} `json:"envFrom"`
}

type volumeReferences struct {
	ConfigMap named       `json:"configMap"`
	Secret    secretNamed `json:"secret"`
	Claim     struct {
		Name string `json:"claimName"`
	} `json:"persistentVolumeClaim"`
	Projected struct {
		Sources []struct {
			ConfigMap named `json:"configMap"`
			Secret    named `json:"secret"`
		} `json:"sources"`
	} `json:"projected"`
	CSI struct {
		Secret named `json:"nodePublishSecretRef"`
	} `json:"csi"`
	AzureFile secretNamed `json:"azureFile"`
	CephFS    driver      `json:"cephfs"`
	Cinder    driver      `json:"cinder"`
	Flex      driver      `json:"flexVolume"`
	ISCSI     driver      `json:"iscsi"`
	RBD       driver      `json:"rbd"`
	ScaleIO   driver      `json:"scaleIO"`
	StorageOS driver      `json:"storageos"`
}

type named struct {
	Name string `json:"name"`
}

type secretNamed struct {
	SecretName string `json:"secretName"`
}

type driver struct {
	Secret named `json:"secretRef"`
}

func (p *podReferences) dependencies(namespace string) []api.Dependency {
	var configMaps, secrets, claims []string
	for _, s := range p.ImagePullSecrets {
		secrets = append(secrets, s.Name)
	}
	for _, c := range slices.Concat(p.Containers, p.InitContainers, p.EphemeralContainers) {
		for _, env := range c.Env {
			configMaps, secrets = append(configMaps, env.From.ConfigMap.Name), append(secrets, env.From.Secret.Name)
		}
		for _, from := range c.EnvFrom {
			configMaps, secrets = append(configMaps, from.ConfigMap.Name), append(secrets, from.Secret.Name)
		}
	}
	for _, v := range p.Volumes {
		configMaps, claims = append(configMaps, v.ConfigMap.Name), append(claims, v.Claim.Name)
		secrets = append(secrets, v.Secret.SecretName, v.AzureFile.SecretName, v.CSI.Secret.Name)
		for _, d := range []driver{v.CephFS, v.Cinder, v.Flex, v.ISCSI, v.RBD, v.ScaleIO, v.StorageOS} {
			secrets = append(secrets, d.Secret.Name)
		}
		for _, source := range v.Projected.Sources {
			configMaps, secrets = append(configMaps, source.ConfigMap.Name), append(secrets, source.Secret.Name)
		}
	}
	all := appendNamed(nil, "ConfigMap", namespace, configMaps)
	all = appendNamed(all, "Secret", namespace, secrets)
	// Every namespace of every member has its own default account.
	if p.ServiceAccountName != "default" {
		all = appendNamed(all, "ServiceAccount", namespace, []string{p.ServiceAccountName})
	}
	return appendNamed(all, claimKind, namespace, claims)
}

// appendNamed adds objects of a core kind, each once and in order of name. An empty name names nothing.
func appendNamed(all []api.Dependency, kind, namespace string, names []string) []api.Dependency {
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if name != "" {
			all = append(all, api.Dependency{APIVersion: "v1", Kind: kind, Namespace: namespace, Name: name})
		}
	}
	return all
}
