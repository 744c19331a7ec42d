{{/* Short enough for a host's name and a StatefulSet's revision hash to follow it in a label. */}}
{{- define "bbpool.name" -}}
{{- $name := ternary .Release.Name (printf "%s-bbpool" .Release.Name) (contains "bbpool" .Release.Name) | replace "." "-" -}}
{{- if gt (len $name) 38 -}}
{{- printf "%s-%s" ($name | trunc 29 | trimSuffix "-") (sha256sum .Release.Name | trunc 8) -}}
{{- else -}}
{{- $name -}}
{{- end -}}
{{- end }}

{{- define "bbpool.selector" -}}
app.kubernetes.io/name: bbpool
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "bbpool.labels" -}}
{{ include "bbpool.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | quote }}
{{- end }}

{{/* The hosts as a JSON list, each with its name, its cells in full, and a value for every key that it may have. */}}
{{- define "bbpool.hosts" -}}
{{- $left := dict }}
{{- $all := list }}
{{- range .Values.cells }}
  {{- if hasKey $left (toString .name) }}{{ fail (printf "cells: two are named %q" (toString .name)) }}{{ end }}
  {{- $_ := set $left (toString .name) . }}
  {{- $all = append $all .name }}
{{- end }}
{{- $hosts := list }}
{{- $names := list }}
{{- range $index, $given := .Values.hosts | default (list (dict "cells" $all)) }}
  {{- $host := pick $.Values "gpus" "gpuResource" "cpus" "memory" "networks" "runtimeClassName" "nodeSelector" "tolerations" "affinity" }}
  {{- $_ := set $host "name" (toString $index) }}
  {{- range $key, $value := $given }}{{ $_ := set $host $key $value }}{{ end }}
  {{- if has $host.name $names }}{{ fail (printf "hosts: two are named %q" $host.name) }}{{ end }}
  {{- $names = append $names $host.name }}
  {{- $cells := list }}
  {{- range $given.cells }}
    {{- if not (hasKey $left (toString .)) }}
      {{- fail (printf "hosts[%d].cells: %q is not one of `cells`, or a host has it already" $index (toString .)) }}
    {{- end }}
    {{- $cells = append $cells (get $left (toString .)) }}
    {{- $_ := unset $left (toString .) }}
  {{- end }}
  {{- $hosts = append $hosts (set $host "cells" $cells) }}
{{- end }}
{{- if $left }}{{ fail (printf "hosts: none has the cells %s" (keys $left | sortAlpha | join ", ")) }}{{ end }}
{{- toJson $hosts }}
{{- end }}

{{/* A host's configuration. Takes a dict of `root` and `host`. */}}
{{- define "bbpool.config" -}}
{{- $values := .root.Values }}
{{- range list "cells" "control" "metrics" "standby" }}
  {{- if hasKey $values.config . }}{{ fail (printf "config.%s is set by the chart; leave it out" .) }}{{ end }}
{{- end }}
{{- $config := deepCopy $values.config }}
{{- /* Not `auto`, which would run on the CPU if the GPUs did not work. */}}
{{- $_ := set $config "pool" (merge ($config.pool | default dict) (dict "devices" (ternary "cuda" "cpu" (gt (int .host.gpus) 0)))) }}
{{- if $values.pinCpus }}
  {{- $_ := set $config "realtime" (set ($config.realtime | default dict) "own_cpus" .host.cpus) }}
{{- end }}
{{- if $values.standby.enabled }}
  {{- $_ := set $config "standby" (dict "lease" (include "bbpool.name" .root) "silence_ms" $values.standby.silenceMs) }}
{{- end }}
{{- $_ := set $config "metrics" (dict "listen" (printf "0.0.0.0:%d" (int $values.metricsPort))) }}
{{- toYaml (set $config "cells" .host.cells) }}
{{- end }}

{{/* Those that a host's configuration needs, as a JSON list. Takes the same. */}}
{{- define "bbpool.capabilities" -}}
{{- $needed := list }}
{{- range .host.cells }}
  {{- if eq (dig "fronthaul" "transport" "" . | toString | lower) "ethernet" }}{{ $needed = append $needed "NET_RAW" }}{{ end }}
  {{- if eq (dig "fronthaul" "io" "" . | toString | lower) "xdp" }}{{ $needed = concat $needed (list "NET_ADMIN" "BPF" "IPC_LOCK") }}{{ end }}
{{- end }}
{{- if dig "realtime" "priority" 0 .root.Values.config }}{{ $needed = append $needed "SYS_NICE" }}{{ end }}
{{- if dig "realtime" "lock_memory" false .root.Values.config }}{{ $needed = append $needed "IPC_LOCK" }}{{ end }}
{{- toJson (uniq $needed) }}
{{- end }}

{{/* A host's requests, which are also its limits: only such a pod gets cores of its own. */}}
{{- define "bbpool.resources" -}}
{{- $resources := dict "cpu" .cpus "memory" .memory }}
{{- if .gpus }}{{ $_ := set $resources .gpuResource .gpus }}{{ end }}
{{- range .networks }}
  {{- if .resource }}{{ $_ := set $resources .resource (add1 (get $resources .resource | default 0)) }}{{ end }}
{{- end }}
{{- toYaml $resources }}
{{- end }}
