add_folder(rota_client client rota_transport)
