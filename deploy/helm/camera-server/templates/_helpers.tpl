{{/* A pod's label holds this and a hash of 11 characters, in 63. */}}
{{- define "camera-server.name" -}}
{{- ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains "camera" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "camera-server.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "camera-server.labels" -}}
{{ include "camera-server.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* One group of the configuration file, from its title and its keys. */}}
{{- define "camera-server.group" }}
{{- if regexMatch "[][[:cntrl:]]" .title }}
{{- fail (printf "%q: A name cannot hold brackets or control characters." .title) }}
{{- end }}
[{{ .title }}]
{{- range $key, $value := .keys }}
{{- $text := toString $value }}
{{- if kindIs "slice" $value }}{{ $text = join ";" $value }}{{ end }}
{{- if kindIs "float64" $value }}{{ $text = toJson $value }}{{ end }}
{{- if or (kindIs "map" $value) (kindIs "invalid" $value) (regexMatch "[[:cntrl:]]" $text) (not (regexMatch "^[a-z-]+$" $key)) }}
{{- fail (printf "[%s] %s: Give a key in lower case, and one line of text or a list." $.title $key) }}
{{- end }}
{{- if or (eq $key "password") (and (eq $key "source") (regexMatch "(?i)://.*(@|[?&](pwd|pass[a-z]*|token)=)" $text)) }}
{{- fail (printf "[%s] %s: A ConfigMap is no place for a password. Put it in secrets, and name it with password-file or source-file." $.title $key) }}
{{- end }}
{{ $key }}={{ $text }}
{{- end }}
{{ end }}

{{- define "camera-server.config" }}
{{- $name := include "camera-server.name" . }}
{{- $namespace := .Release.Namespace }}
{{- $domain := printf "%s.svc.%s" $namespace .Values.clusterDomain }}
{{- $services := list $name }}
{{- range until (int .Values.replicas) }}
{{- $services = append $services (printf "%s-%d.%s-pods" $name . $name) }}
{{- end }}
{{- $hosts := .Values.hosts }}
{{- range $services }}
{{- $hosts = concat $hosts (list . (printf "%s.%s" . $namespace) (printf "%s.%s.svc" . $namespace) (printf "%s.%s" . $domain)) }}
{{- end }}
{{- $server := dict "hosts" $hosts "replicas" (max 1 .Values.replicas) "gpus" (max 1 .Values.gpus) }}
{{- $_ := set $server "replica-url" (printf "%s://%s-{}.%s-pods.%s:8080/" (ternary "http" "https" (empty .Values.tlsSecret)) $name $name $domain) }}
{{- if .Values.tlsSecret }}
{{- $_ := merge $server (dict "tls-certificate" "tls.crt" "tls-key" "tls.key") }}
{{- end }}
{{- if eq (empty .Values.viewers) (empty (get .Values.server "allow-anyone")) }}
{{- fail "Give either viewers, each with a password-file, or server.allow-anyone=true to let anyone watch." }}
{{- end }}
{{- include "camera-server.group" (dict "title" "server" "keys" (mergeOverwrite $server .Values.server)) }}
{{- include "camera-server.group" (dict "title" "defaults" "keys" .Values.defaults) }}
{{- range $viewer, $keys := .Values.viewers }}
{{- include "camera-server.group" (dict "title" (printf "viewer %s" $viewer) "keys" $keys) }}
{{- end }}
{{- range $camera, $keys := .Values.cameras }}
{{- include "camera-server.group" (dict "title" (printf "camera %s" $camera) "keys" $keys) }}
{{- end }}
{{- end }}
