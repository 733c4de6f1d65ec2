{{/* A group's values over its service's, over those of every workload, as YAML. Takes the root, the role and the group's own. */}}
{{- define "swell.group" -}}
{{- $values := (index . 0).Values -}}
{{- $service := omit (index $values (index . 1)) "groups" -}}
{{- mergeOverwrite (deepCopy $values.workload) (deepCopy $service) (deepCopy (index . 2)) | toYaml -}}
{{- end -}}

{{/* Refuses groups that name what the layout lacks, or leave some work to nobody. Takes the root and the role. */}}
{{- define "swell.checkGroups" -}}
{{- $values := (index . 0).Values -}}
{{- $role := index . 1 -}}
{{- $kinds := prepend $values.layout.dedicatedKinds "rest" -}}
{{- $shards := append (until (int $values.layout.shards) | toStrings) "global" -}}
{{- $taken := dict -}}
{{- range $name, $group := (index $values $role).groups -}}
  {{- if kindIs "map" $group -}}
    {{- range $kind := $group.kinds | default $kinds -}}
      {{- if not (has $kind $kinds) -}}
        {{- fail (printf "%s.groups.%s.kinds names %s, which is neither rest nor in layout.dedicatedKinds" $role $name $kind) -}}
      {{- end -}}
      {{- range $shard := $group.shards | default $shards | toStrings -}}
        {{- if not (has $shard $shards) -}}
          {{- fail (printf "%s.groups.%s.shards names %s, and layout.shards is %v" $role $name $shard $values.layout.shards) -}}
        {{- end -}}
        {{- $_ := set $taken (printf "%s/%s" $kind $shard) true -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- range $kind := $kinds -}}
  {{- range $shard := $shards -}}
    {{- if not (hasKey $taken (printf "%s/%s" $kind $shard)) -}}
      {{- fail (printf "no group in %s.groups takes %s%s" $role $kind (ternary (printf " in shard %s" $shard) "" (eq $role "matcher"))) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}
