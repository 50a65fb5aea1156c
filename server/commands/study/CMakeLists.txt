add_directory_library(shadecast_client shadecast_encode)
embed_files(shadecast_study embedded_report . report.css)
