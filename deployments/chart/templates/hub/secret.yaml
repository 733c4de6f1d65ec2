{{- if .Values.hub.bare.enabled }}
{{- if not .Values.deliver }}{{ fail "hub.bare has no Karmada to deliver from it: set deliver" }}{{ end }}
{{- if or .Values.rbac.only .Values.hub.kubeconfigSecrets.bridge }}{{ fail "hub.bare is the hub, so rbac.only and hub.kubeconfigSecrets are not for it" }}{{ end }}
{{- if .Values.hub.bare.createSecret }}
{{- $name := include "swell.name" . }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "swell.metadata" (list . "hub") | nindent 2 }}
data:
  {{- with (lookup "v1" "Secret" .Release.Namespace (printf "%s-hub" $name)).data }}
  {{- toYaml . | nindent 2 }}
  {{- else }}
  {{- $days := 3650 }}
  {{- $host := include "swell.hubHost" . }}
  {{- $loopback := list "127.0.0.1" }}
  {{- $ca := genCA "swell-hub" $days }}
  {{- $server := genSignedCert "kube-apiserver" $loopback (concat (list $host "localhost") .Values.hub.bare.extraNames) $days $ca }}
  {{- /* etcd admits whatever its authority signed, so that is one of its own. Neither authority's key is kept. */}}
  {{- $etcdCA := genCA "swell-etcd" $days }}
  {{- $etcd := genSignedCert "etcd" $loopback (list (printf "*.%s-etcd.%s.svc" $name .Release.Namespace)) $days $etcdCA }}
  {{- $files := dict "tls.crt" $server.Cert "tls.key" $server.Key "sa.key" (genPrivateKey "ecdsa") "etcd-ca.crt" $etcdCA.Cert "etcd.crt" $etcd.Cert "etcd.key" $etcd.Key }}
  {{- $lines := list }}
  {{- range $file, $user := dict "admin" "admin" "controllers" "system:kube-controller-manager" "bridge" "swell-bridge" "binder" "swell-binder" "courier" "swell-courier" }}
    {{- $token := randAlphaNum 48 }}
    {{- $lines = append $lines (printf "%s,%s,%s%s\n" $token $user $user (ternary ",system:masters" "" (eq $user "admin"))) }}
    {{- $_ := set $files (printf "%s.conf" $file) (include "swell.kubeconfig" (list (printf "https://%s:6443" $host) $ca.Cert $token)) }}
    {{- if eq $user "admin" }}
      {{- $_ := set $files "kubeconfig" (include "swell.kubeconfig" (list "https://127.0.0.1:6443" $ca.Cert $token)) }}
    {{- end }}
  {{- end }}
  {{- range $key, $text := set $files "tokens.csv" (join "" $lines) }}
  {{ $key }}: {{ b64enc $text }}
  {{- end }}
  {{- end }}
{{- end }}
{{- end }}
